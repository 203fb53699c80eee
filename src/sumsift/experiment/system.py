"""An entry of the `systems` section: one way to get summaries."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from sumsift.core.errors import suggest
from sumsift.core.settings import Count, OneOrMore, Settings
from sumsift.corpus.source import PredictionFile
from sumsift.evaluation.metric import SUPPORTED, Metric
from sumsift.inference.reranking import RerankSettings
from sumsift.models.base import Model
from sumsift.models.decoding import FactCheck
from sumsift.rewards.reward import Reward
from sumsift.training.settings import ScstSettings

TARGET, POOL = "target", "pool"

Phase = Annotated[tuple[str, ...], Field(min_length=1)]

_KEYS_OF = {
    "model": {"model", "first", "train_on", "keep", "repair", "rerank"},
    "from": {"from", "scst", "from_seed", "train_on", "keep", "rerank"},
    "predictions": {"predictions"},
}


class SystemScst(ScstSettings):
    reward: SerializeAsAny[Reward] = Field(default="coverage")  # type: ignore[assignment]


class Keep(Settings):
    """Trains only on pairs whose reference scores at least so much against its own document."""

    metric: SerializeAsAny[Metric] = Field(default="faithfulness")  # type: ignore[assignment]
    column: str | None = None  # None is the metric's main figure
    at_least: float = SUPPORTED

    @model_validator(mode="after")
    def _can_judge_a_reference(self) -> Self:
        if self.metric.needs_summary:
            raise ValueError(f"'{self.metric.kind}' cannot judge a reference. Try 'faithfulness'.")
        if self.column not in [None, *self.metric.columns()]:
            hint = suggest(str(self.column), self.metric.columns())
            raise ValueError(f"'{self.metric.kind}' has no column '{self.column}'. {hint}")
        return self


class Labels(Settings):
    """An entry of the `labels` section: the unlabelled documents, as a system summarises them."""

    by: str
    keep: Keep | None = None
    limit: Count | None = None  # of the documents


class First(Settings):
    """Training on other data, before `train_on`. Written as its sources, or with settings."""

    train_on: Annotated[Phase, OneOrMore]
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None  # passes over these rows; one, unless `steps` is given
    learning_rate: PositiveFloat | None = None  # None is the model's
    minutes: PositiveFloat | None = None  # and so is this

    @model_validator(mode="before")
    @classmethod
    def _sources_alone(cls, given: Any) -> Any:
        return {"train_on": given} if isinstance(given, str | list | tuple) else given

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.steps and self.epochs:
            raise ValueError("steps and epochs both set the length of the run. Remove one.")
        return self

    def applied_to(self, model: Model) -> Model:
        """The model's settings for this stage."""
        own = {"steps": self.steps, "epochs": None if self.steps else self.epochs or 1.0}
        own |= self.model_dump(include={"learning_rate", "minutes"}, exclude_none=True)
        return model.model_copy(update={k: own[k] for k in own.keys() & type(model).model_fields})


@dataclass(frozen=True)
class Step:
    """One training of a system, which starts from the model that the step before it left."""

    name: str  # which begins the names of its stages
    phases: tuple[Phase, ...]  # in order; the sources of one phase are mixed
    first: First | None = None
    scst: SystemScst | None = None


class System(Settings):
    model: str | None = None
    first: First | None = None
    train_on: tuple[Phase, ...] = ((TARGET,),)
    keep: Keep | None = None
    repair: FactCheck = False  # of the target's references, which lose each sentence that fails

    origin: str | None = Field(default=None, alias="from")
    from_seed: int | None = None
    scst: SystemScst | None = None

    rerank: RerankSettings | None = None
    predictions: PredictionFile | None = None

    @field_validator("train_on", mode="before")
    @classmethod
    def _as_phases(cls, given: Any) -> Any:
        if isinstance(given, str):
            return [[given]]
        if isinstance(given, list) and any(isinstance(source, str) for source in given):
            if not all(isinstance(source, str) for source in given):
                raise ValueError("write names, as [a, b], or a list for each phase, as [[a], [b]].")
            return [given]
        return given

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = set(self.model_dump(by_alias=True, exclude_unset=True, exclude_none=True))
        kind = next((kind for kind in _KEYS_OF if kind in given), None)
        if kind is None:
            raise ValueError("a system needs one of the keys 'model', 'from' and 'predictions'.")
        if stray := sorted(given - _KEYS_OF[kind]):
            raise ValueError(f"'{stray[0]}' does not go with '{kind}'. Remove one of them.")
        if kind == "model" and "train_on" not in given:
            raise ValueError("say what it learns from, such as train_on: [target].")
        if kind == "from" and given != {"from", "rerank"} and not (self.scst and self.train_on):
            raise ValueError(
                "'from' needs 'scst', such as scst: {gamma: 0.5}, and data to use; "
                "or only 'rerank', such as rerank: {candidates: 16}."
            )
        if self.first and not self.train_on:
            raise ValueError("'first' comes before train_on. Add train_on: [target].")
        if any(len(set(phase)) < len(phase) for phase in self._phases):
            raise ValueError("train_on names the same data twice. Name it once.")
        return self

    @property
    def steps(self) -> list[Step]:
        """Its own training, in order. With `from`, it starts from that system's model."""
        last = Step("scst" if self.scst else "train", self.train_on, scst=self.scst)
        return [Step("first", (self.first.train_on,), self.first), last] if self.first else [last]

    @property
    def sources(self) -> list[str]:
        """All that it trains on, in `first` too."""
        return list(dict.fromkeys(source for phase in self._phases for source in phase))

    @property
    def only_reranks(self) -> bool:
        """Whether its models are those of the system in `from`, as they are."""
        return bool(self.origin and not self.scst)

    @property
    def _phases(self) -> list[Phase]:
        return [phase for step in self.steps for phase in step.phases]
