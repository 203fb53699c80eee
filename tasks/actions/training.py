"""The stages that put out a model."""

from dataclasses import asdict
from functools import partial

from sumsift.corpus.frames import read_records
from sumsift.experiment import system
from sumsift.experiment.schema import Model
from sumsift.models import lead
from sumsift.models.seq2seq.settings import Seq2SeqSettings
from sumsift.storage.manifest import Stats
from sumsift.tasks.stage import Action, Job, Placement
from sumsift.text.sentences import sentences
from sumsift.text.words import WordTokeniser
from sumsift.training.data import TrainingData

PHASE = "phase"  # the roles phase_1, phase_2 and so on hold what is trained on
_LEAD_PAIRS = 2000  # enough for a mean length


class Train(Action):
    model: Model
    seed: int

    @property
    def placement(self) -> Placement:
        return "gpu"

    def run(self, job: Job) -> Stats:
        from sumsift.models.device import choose_device

        if self.model.kind == "seq2seq":
            from sumsift.training.seq2seq import fine_tune

            train = partial(fine_tune, self.model, _data(job))
        else:
            from sumsift.training.pointer_generator import train_pointer_generator

            train = partial(train_pointer_generator, self.model, _data(job), WordTokeniser())
        device = choose_device()
        outcome = train(seed=self.seed, out=job.out, checkpoints=job.checkpoints, device=device)
        return asdict(outcome) | {"device": device}


class Scst(Action):
    scst: system.Scst
    seed: int

    @property
    def placement(self) -> Placement:
        return "gpu"

    def run(self, job: Job) -> Stats:
        from sumsift.models.device import choose_device
        from sumsift.training.scst import self_critical

        device = choose_device()
        outcome = self_critical(
            self.scst,
            self.scst.reward,
            job.folder("start"),
            _data(job),
            seed=self.seed,
            out=job.out,
            checkpoints=job.checkpoints,
            device=device,
        )
        return asdict(outcome) | {"device": device}


class Pretrained(Action):
    model: Seq2SeqSettings

    def run(self, job: Job) -> Stats:
        from sumsift.training.seq2seq import save_untrained

        save_untrained(self.model, job.shards("target"), out=job.out)
        return {}


class Lead(Action):
    sentences: int | None

    def run(self, job: Job) -> Stats:
        if self.sentences:
            model = lead.Lead(self.sentences)
        else:
            pairs = read_records(job.shards("target")[0]).head(_LEAD_PAIRS)
            split = map(sentences, pairs["document"])
            model = lead.Lead.fit(zip(split, pairs["summary"], strict=True))
        model.save(job.out)
        return asdict(model)


def _data(job: Job) -> TrainingData:
    phases = [job.shards(role) for role in job.inputs if role.startswith(PHASE)]
    return TrainingData(phases, job.shards("target"), job.shards("validation"))
