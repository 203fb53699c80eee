"""A stage is a value: a name, an action with its settings, and the stages that it reads."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field, SerializeAsAny

from sumsift.core.components import Component
from sumsift.core.settings import Settings
from sumsift.corpus.shards import shards_in
from sumsift.storage.manifest import Stats

PHASE = "phase"  # the roles phase_1, phase_2 and so on hold what is trained on
START = "start"  # the role of a model to go on from
REFIT = "refit/"  # begins the name of the stages that train on the held-out pairs too
_SKIPPED = "skipped"

Placement = Literal["gpu", "dask"] | None  # None is the process that runs the flow


@dataclass(frozen=True)
class Job:
    """The local folders of one build."""

    inputs: Mapping[str, Sequence[Path]]  # by role
    out: Path
    checkpoints: Path

    def folder(self, role: str) -> Path:
        [folder] = self.inputs[role]
        return folder

    def shards(self, role: str) -> list[Path]:
        return shards_in(self.inputs[role])


def skip(out: Path) -> Stats:
    """Mark an artifact as not worth building, such as the model of a hopeless option."""
    (out / _SKIPPED).touch()
    return {"skipped": True}


def is_skipped(folder: Path) -> bool:
    return (folder / _SKIPPED).exists()


class Action(Component):
    """What a stage does. Its result may depend only on its fields, its files and its inputs."""

    built_in: ClassVar[Mapping[str, str]] = {
        name.lower(): f"sumsift.tasks.actions.{module}:{name}"
        for module, names in {
            "data": ["Ingest", "Join", "Synthesise", "Split", "Correct", "Sample"],
            "selection": [
                "Tokenise",
                "Distribution",
                "PrepareOptions",
                "Prepare",
                "Rank",
                "Select",
            ],
            "guards": ["Leaks", "CleanPool", "Overlap", "Support", "Filter", "Repair"],
            "choices": ["ChooseSize", "ChooseOption", "Screen", "Adopt"],
            "training": ["Train", "Trial", "Pretrained", "Scst", "FitLead"],
            "predictions": [
                "Generate",
                "Candidates",
                "Rerank",
                "Label",
                "Predictions",
                "References",
            ],
            "evaluation": ["Evaluate", "Choose", "Compare"],
        }.items()
        for name in names
    }

    tolerant: ClassVar[bool] = False
    """Whether it goes on without the inputs that failed."""

    takes_skipped: ClassVar[bool] = False
    """Whether it runs on inputs that were skipped. If not, it is then skipped too."""

    essential: ClassVar[bool] = False
    """Whether its failure ends the run, because every result would be in doubt."""

    reads_only_text: ClassVar[bool] = False
    """Whether the sources, ids and splits of its input rows have no effect on its result."""

    @property
    def placement(self) -> Placement:
        """The workers that may build it, if the run has any."""
        return None

    def check(self, built: Stats | None) -> None:
        """Raise an `InputError` for a mistake that shows before any server starts or any long work.

        `built` holds the stats of its artifact, if it has no inputs and is in the store already.
        """

    @abstractmethod
    def run(self, job: Job) -> Stats:
        """Write the artifact into `job.out`."""

    def files(self) -> list[Path]:
        """The user's files that it reads."""
        return []

    def count_rows(self, enough: int) -> int | None:
        """Its rows, counted up to `enough`, if it can tell without being built."""
        return None


class Stage(Settings):
    name: str
    action: SerializeAsAny[Action]
    inputs: dict[str, list[str]] = Field(default_factory=dict)  # role → names of stages

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.inputs.values() for name in names))

    @property
    def phases(self) -> list[list[str]]:
        return [names for role, names in self.inputs.items() if role.startswith(PHASE)]


class Stages(dict[str, Stage]):
    """By name, each after those that it needs."""

    def add(self, name: str, action: Action, /, **inputs: str | Sequence[str]) -> str:
        """A stage that several others share is added only the first time."""
        lists = {role: [it] if isinstance(it, str) else list(it) for role, it in inputs.items()}
        self.setdefault(name, Stage(name=name, action=action, inputs=lists))
        return name
