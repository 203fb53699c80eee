"""The Pointer-Generator's settings. Importing them does not import torch."""

import math
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from sumsift.models.decoding import Decode
from sumsift.settings import Settings

DEFAULT_STEPS = 5000
DEFAULT_LEARNING_RATES = {"adagrad": 0.15, "adam": 0.001}


class PointerGeneratorSettings(Settings):
    kind: Literal["pointer_generator"] = "pointer_generator"

    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None  # passes over the target, whatever is trained on
    batch_size: PositiveInt = 16

    hidden: PositiveInt = 256
    embedding: PositiveInt = 128
    vocabulary: PositiveInt = 50_000

    source_tokens: PositiveInt = 400
    summary_tokens: PositiveInt | None = None  # None follows the target's summaries
    prefix: str = ""

    optimiser: Literal["adagrad", "adam"] = "adagrad"
    learning_rate: PositiveFloat | None = None  # None suits the optimiser
    clip: PositiveFloat = 2.0
    coverage_weight: NonNegativeFloat = 1.0
    coverage_share: float = Field(default=0.1, ge=0, le=1)  # of the steps, at the end of the run
    validation_pairs: PositiveInt = 1000

    decode: Decode = Decode()

    @model_validator(mode="after")
    def _one_length_of_run(self) -> Self:
        if self.steps is not None and self.epochs is not None:
            raise ValueError("steps and epochs both set the length of the run. Remove one.")
        return self

    def total_steps(self, target_pairs: int) -> int:
        if self.epochs is None:
            return self.steps or DEFAULT_STEPS
        return math.ceil(self.epochs * target_pairs / self.batch_size)
