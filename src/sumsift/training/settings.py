"""The settings that models' training shares. Importing them does not import torch."""

import math
from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from sumsift.settings import Count, Settings, Size, SmallCount, added

Precision = Literal["auto", "bf16", "fp32"]  # auto is bf16 where the hardware computes in it
Dropout = bool | Literal["fast"]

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

    learning_rate: PositiveFloat = 5e-5
    schedule: Literal["linear", "constant"] = "linear"
    warmup_share: float = Field(default=0.0, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat = 1.0
    precision: Precision = "auto"
    validation_pairs: PositiveInt = 1000

    @property
    def update_pairs(self) -> int:
        return self.batch_size * self.accumulation

    def total_steps(self, target_pairs: int) -> int:
        epochs = self.epochs or self.default_epochs
        return self.steps or math.ceil(epochs * target_pairs / self.update_pairs)

    def rate_at(self, step: int, steps: int) -> float:
        """Steps count from 1, and none has a rate of zero."""
        warmup = int(self.warmup_share * steps)
        if step <= warmup:
            return self.learning_rate * step / warmup
        if self.schedule == "constant":
            return self.learning_rate
        return self.learning_rate * (steps - step + 1) / (steps - warmup)


class FineTuningSettings(UpdateSettings):
    keep_weights: Literal["best", "last"] = added("best")  # best by the validation loss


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
