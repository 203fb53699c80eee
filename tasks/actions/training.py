"""The stages that put out a model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from pydantic import SerializeAsAny

from sumsift.errors import DivergedError
from sumsift.experiment import system
from sumsift.models import lead
from sumsift.models.base import Model, SourceLimit
from sumsift.models.saved import device_for, save_kind, saved_model
from sumsift.passages import Passages
from sumsift.storage.manifest import Stats
from sumsift.tasks.stage import PHASE, START, Action, Job, Placement, skip
from sumsift.training.data import TrainingData, TrainingJob


class Train(Action):
    reads_only_text: ClassVar[bool] = True

    model: SerializeAsAny[Model]
    seed: int

    @property
    def placement(self) -> Placement:
        return "gpu" if self.model.needs_device else None

    def check(self, built: Stats | None) -> None:
        self.model.check()

    def corrections(self, shards: Callable[[str], list[Path]]) -> dict[str, Any]:
        return self.model.corrections(shards("target"))

    def run(self, job: Job) -> Stats:
        device = device_for(self.model)
        return _train(self.model, _training_job(job, self.seed, device)) | {"device": device}


class Trial(Train):
    """A short training, which shows whether an option deserves the full one."""

    def run(self, job: Job) -> Stats:
        try:
            return super().run(job)
        except DivergedError:
            return skip(job.out)


class Scst(Action):
    reads_only_text: ClassVar[bool] = True

    scst: system.Scst
    seed: int

    @property
    def placement(self) -> Placement:
        return "gpu"

    def run(self, job: Job) -> Stats:
        model = saved_model(job.folder(START))
        device = device_for(model)
        training = _reading(Passages.load(job.folder(START)), _training_job(job, self.seed, device))
        stats = model.train_scst(training, self.scst, self.scst.reward)
        save_kind(job.out, model)
        return {**stats, "device": device}


class Pretrained(Action):
    """A model as it is, with no training."""

    reads_only_text: ClassVar[bool] = True

    model: SerializeAsAny[Model]

    def check(self, built: Stats | None) -> None:
        self.model.check()

    def corrections(self, shards: Callable[[str], list[Path]]) -> dict[str, Any]:
        return self.model.corrections([])  # it learns nothing from the target

    def run(self, job: Job) -> Stats:
        return _train(self.model, _training_job(job))


class Lead(Action):
    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "a hard-wrapped line is no sentence"
    reads_only_text: ClassVar[bool] = True

    sentences: int | None

    def run(self, job: Job) -> Stats:
        return _train(lead.Lead(sentences=self.sentences), _training_job(job))


def _train(model: Model, job: TrainingJob) -> Stats:
    if isinstance(model, SourceLimit) and model.long_documents == "passages":
        job = _reading(Passages.learn(model, job.data.target), job)
    stats = model.train(job)
    save_kind(job.out, model)
    return dict(stats or {})


def _reading(passages: Passages | None, job: TrainingJob) -> TrainingJob:
    """The job on the passages, which are saved with the model."""
    if passages:
        passages.save(job.out)
    return passages.applied_to(job) if passages else job


def _training_job(job: Job, seed: int = 0, device: str = "cpu") -> TrainingJob:
    phases = [job.shards(role) for role in job.inputs if role.startswith(PHASE)]
    validation, epoch = (
        job.shards(it) if it in job.inputs else [] for it in ("validation", "epoch")
    )
    data = TrainingData(phases, job.shards("target"), validation, epoch)
    start = job.folder(START) if START in job.inputs else None
    return TrainingJob(data, seed, job.out, job.checkpoints, device, start)
