"""The settings of the kind `pointer_generator`. Importing them does not import torch."""

import math
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from sumsift.core.settings import Size
from sumsift.training.settings import Precision, RunLength

VOCABULARY = "vocabulary.json"
DEFAULT_STEPS = 5000
DEFAULT_LEARNING_RATES = {"adagrad": 0.15, "adam": 0.001}


class PointerGeneratorSettings(RunLength):
    batch_size: Size = 16

    hidden: Size = 256
    embedding: Size = 128
    vocabulary: PositiveInt = 50_000

    source_tokens: PositiveInt = 400
    summary_tokens: Size | None = None  # None follows the target's summaries
    prefix: str = ""

    optimiser: Literal["adagrad", "adam"] = "adagrad"
    learning_rate: PositiveFloat | None = None  # None suits the optimiser
    clip: PositiveFloat = 2.0
    coverage_weight: NonNegativeFloat = 1.0
    coverage_share: float = Field(default=0.1, ge=0, le=1)  # of the steps, at the end of the run
    precision: Precision = "fp32"  # of the output layer, in training
    validation_pairs: PositiveInt = 1000

    def total_steps(self, target_pairs: int) -> int:
        if self.epochs is None:
            return self.steps or DEFAULT_STEPS
        return math.ceil(self.epochs * target_pairs / self.batch_size)
