"""The stages that put out a model."""

from typing import ClassVar

from pydantic import SerializeAsAny

from sumsift.core.errors import DivergedError
from sumsift.experiment import system
from sumsift.inference.trained import Preparation
from sumsift.models import lead
from sumsift.models.base import Model
from sumsift.models.saved import device_for, save_kind, saved_model
from sumsift.storage.manifest import Stats
from sumsift.tasks.stage import PHASE, START, Action, Job, Placement, skip
from sumsift.training.data import TrainingData, TrainingJob


class Train(Action):
    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "the selector of `extract` chooses a long document's passages"
    reads_only_text: ClassVar[bool] = True

    model: SerializeAsAny[Model]
    seed: int

    @property
    def placement(self) -> Placement:
        return "gpu" if self.model.needs_device else None

    def check(self, built: Stats | None) -> None:
        self.model.check()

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
    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "a reward sees a sample's spaces, and an adapter stays one"
    reads_only_text: ClassVar[bool] = True

    scst: system.SystemScst
    seed: int

    @property
    def placement(self) -> Placement:
        return "gpu"

    def run(self, job: Job) -> Stats:
        model = saved_model(job.folder(START))
        device = device_for(model)
        training = Preparation.load(job.folder(START)).applied_to(
            _training_job(job, self.seed, device)
        )
        stats = model.train_scst(training, self.scst, self.scst.reward)
        save_kind(job.out, model)
        return {**stats, "device": device}


class Pretrained(Action):
    """A model as it is, with no training."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = Train.version_note
    reads_only_text: ClassVar[bool] = True

    model: SerializeAsAny[Model]

    def check(self, built: Stats | None) -> None:
        self.model.check()

    def run(self, job: Job) -> Stats:
        return _train(self.model, _training_job(job))


class FitLead(Action):
    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "a hard-wrapped line is no sentence"
    reads_only_text: ClassVar[bool] = True

    sentences: int | None

    def run(self, job: Job) -> Stats:
        return _train(lead.Lead(sentences=self.sentences), _training_job(job))


def _train(model: Model, job: TrainingJob) -> Stats:
    stats = model.train(Preparation.learn(model, job.data.target).applied_to(job))
    save_kind(job.out, model)
    return dict(stats or {})


def _training_job(job: Job, seed: int = 0, device: str = "cpu") -> TrainingJob:
    phases = [job.shards(role) for role in job.inputs if role.startswith(PHASE)]
    validation, epoch = (
        job.shards(it) if it in job.inputs else [] for it in ("validation", "epoch")
    )
    data = TrainingData(phases, job.shards("target"), validation, epoch)
    start = job.folder(START) if START in job.inputs else None
    return TrainingJob(data, seed, job.out, job.checkpoints, device, start)
