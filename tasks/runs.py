"""A run is one system with one seed. These look-ups name its stages, and say what it chose."""

from dataclasses import dataclass, field

from sumsift.experiment.options import ModelOptions
from sumsift.models.base import Model
from sumsift.tasks.build import Artifacts


@dataclass
class Choices:
    """The stages in which a system chooses on validation. A size of 0 means no swept selection."""

    size: str | None = None
    settings: dict[int, str] = field(default_factory=dict)  # by size
    decoding: str | None = None

    def chosen_size(self, artifacts: Artifacts) -> int:
        return int(artifacts[self.size].stats["n"]) if self.size else 0

    def chosen_option(self, artifacts: Artifacts) -> int:
        stage = self.settings.get(self.chosen_size(artifacts))
        return int(artifacts[stage].stats["option"]) if stage else 0

    def chosen_model(self, options: ModelOptions, artifacts: Artifacts) -> Model:
        """The settings that won, with the decoding that won."""
        decoding = artifacts[self.decoding].stats["option"] if self.decoding else 0
        model = options.settings[self.chosen_option(artifacts)]
        return model.model_copy(update={"decode": options.decodings[decoding]})


@dataclass(frozen=True)
class Run:
    """One system and seed, and the names of its stages."""

    system: str
    seed: int | None  # None where nothing is trained
    model: str | None
    rows: str
    generated: str  # the predictions before any reranking
    predictions: str
    scores: list[str]
    validation: str | None  # the scores that the best seed is chosen by
    choices: Choices
    trainings: dict[tuple[int, int], str]  # by size and option, where `model` adopts one of them

    @property
    def label(self) -> str:
        return label_of(self.system, self.seed)

    @property
    def stages(self) -> list[str]:
        return [self.predictions, *self.scores, *([self.validation] if self.validation else [])]

    def training(self, artifacts: Artifacts) -> str | None:
        """The stage that trained its model."""
        chosen = self.choices.chosen_size(artifacts), self.choices.chosen_option(artifacts)
        return self.trainings.get(chosen, self.model)


@dataclass(frozen=True)
class Labelling:
    """An entry of `labels`: its teacher, and the stages with its documents and its final pairs."""

    teacher: str
    documents: str
    pairs: str


def label_of(name: str, seed: int | None) -> str:
    return name if seed is None else f"{name}/seed-{seed}"
