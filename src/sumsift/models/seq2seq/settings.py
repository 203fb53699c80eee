"""The settings of a fine-tuned encoder-decoder. Importing them does not import torch."""

import math
from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from sumsift.models.decoding import Decode
from sumsift.pretrained import ModelName
from sumsift.settings import Settings

Precision = Literal["auto", "bf16", "fp32"]  # auto is bf16 where the hardware computes in it


class UpdateSettings(Settings):
    """What fine-tuning and self-critical training have in common."""

    default_epochs: ClassVar[int] = 3

    steps: PositiveInt | None = None  # updates
    epochs: PositiveFloat | None = None  # passes over the target, whatever is trained on
    batch_size: PositiveInt = 8  # over all processes together
    accumulation: PositiveInt = 1  # batches in an update

    learning_rate: PositiveFloat = 5e-5
    schedule: Literal["linear", "constant"] = "linear"
    warmup_share: float = Field(default=0.0, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat = 1.0
    precision: Precision = "auto"
    validation_pairs: PositiveInt = 1000

    @model_validator(mode="after")
    def _one_length_of_run(self) -> Self:
        if self.steps is not None and self.epochs is not None:
            raise ValueError("steps and epochs both set the length of the run. Remove one.")
        return self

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


class Seq2SeqSettings(UpdateSettings):
    kind: Literal["seq2seq"] = "seq2seq"
    pretrained: ModelName = "facebook/bart-base"

    source_tokens: PositiveInt | None = None  # with prefix and special tokens; None is the model's
    summary_tokens: PositiveInt | None = None  # None follows the target's summaries
    prefix: str = ""
    dropout: bool = True  # at the pretrained model's own rates

    decode: Decode = Decode()
