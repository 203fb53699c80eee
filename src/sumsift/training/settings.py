"""The settings that models' training shares. Importing them does not import torch."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from sumsift.core.settings import Count, OneOrMore, Settings, Size, SmallCount

Precision = Literal["auto", "bf16", "fp32"]  # auto is bf16 where the hardware computes in it
Dropout = bool | Literal["fast"]
KeepWeights = Literal["auto", "best", "last"]  # best by the validation loss

USUAL_RATE, LORA_RATE = 5e-5, 3e-4
# With fewer validation pairs, the loss often rises while the summaries still improve.
ENOUGH_TO_CHOOSE_WEIGHTS = 500
LEAVE_ONE_OUT_SAMPLES = 4


class RunLength(Settings):
    steps: Count | None = None  # updates
    # Passes over the target, whatever is trained on.
    epochs: float | None = Field(default=None, gt=0, le=100_000)

    @model_validator(mode="after")
    def _one_length_of_run(self) -> Self:
        if self.steps is not None and self.epochs is not None:
            raise ValueError("steps and epochs both set the length of the run. Remove one.")
        return self


class UpdateSettings(RunLength):
    """What fine-tuning and self-critical training have in common."""

    default_epochs: ClassVar[int] = 3

    batch_size: Size = 8  # over all processes together
    accumulation: Size = 1  # batches in an update

    learning_rate: PositiveFloat | None = None  # None suits the model
    schedule: Literal["linear", "constant"] = "linear"
    warmup_share: float = Field(default=0.0, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat = 1.0
    precision: Precision = "auto"
    validation_pairs: PositiveInt = 1000
    minutes: PositiveFloat | None = None  # after which it ends, even with steps left

    @property
    def update_pairs(self) -> int:
        return self.batch_size * self.accumulation

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or USUAL_RATE

    def total_steps(self, target_pairs: int) -> int:
        epochs = self.epochs or self.default_epochs
        return self.steps or math.ceil(epochs * target_pairs / self.update_pairs)

    def rate_at(self, step: int, steps: int) -> float:
        """Steps count from 1, and none has a rate of zero."""
        warmup = int(self.warmup_share * steps)
        if step <= warmup:
            return self.peak_rate * step / warmup
        if self.schedule == "constant":
            return self.peak_rate
        return self.peak_rate * (steps - step + 1) / (steps - warmup)


class Lora(Settings):
    rank: Size = 16
    alpha: Size | None = None  # None is twice the rank
    modules: Annotated[tuple[str, ...], OneOrMore] = ()  # none is every linear layer but the last


class FineTuningSettings(UpdateSettings):
    keep_weights: KeepWeights = "auto"  # best with enough validation pairs, else last
    lora: Lora | None = None  # None tunes every weight

    @field_validator("lora", mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        return ({} if given else None) if isinstance(given, bool) else given


class ScstSettings(UpdateSettings):
    default_epochs: ClassVar[int] = 1

    accumulation: Size = 8
    learning_rate: PositiveFloat = 1e-4
    schedule: Literal["linear", "constant"] = "constant"

    gamma: float = Field(default=0.5, ge=0, le=1)  # the reward's share of the loss
    top_k: PositiveInt = 50
    top_p: float = Field(default=0.8, gt=0, le=1)
    renormalise: bool = True  # score a sample among the tokens that top_k and top_p kept
    baseline: Literal["greedy", "beam", "leave_one_out"] = "leave_one_out"
    baseline_beams: SmallCount = 4
    samples: SmallCount | None = None  # for each document; None suits the baseline

    @model_validator(mode="after")
    def _others_to_compare_with(self) -> Self:
        if self.baseline == "leave_one_out" and self.samples == 1:
            raise ValueError(
                "leave_one_out compares each sample with the others. Set samples to 2 or more, "
                "or baseline to greedy."
            )
        return self

    @property
    def samples_per_document(self) -> int:
        return self.samples or (LEAVE_ONE_OUT_SAMPLES if self.baseline == "leave_one_out" else 1)
