"""The model kind `pointer_generator`, which is trained from scratch."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from sumsift.models.base import Model, Summariser
from sumsift.settings import Size
from sumsift.training.data import TrainingJob
from sumsift.training.settings import RunLength

DEFAULT_STEPS = 5000
DEFAULT_LEARNING_RATES = {"adagrad": 0.15, "adam": 0.001}


class PointerGenerator(RunLength, Model):
    supports_start: ClassVar[bool] = True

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
    validation_pairs: PositiveInt = 1000

    def train(self, job: TrainingJob) -> dict[str, Any]:
        from sumsift.models.pointer_generator.training import train
        from sumsift.text.words import WordTokeniser

        return asdict(train(self, job, WordTokeniser()))

    def load(self, folder: Path, device: str) -> Summariser:
        from sumsift.models.pointer_generator.summariser import PointerGeneratorSummariser
        from sumsift.text.words import WordTokeniser

        return PointerGeneratorSummariser.load(folder, WordTokeniser(), device)

    def total_steps(self, target_pairs: int) -> int:
        if self.epochs is None:
            return self.steps or DEFAULT_STEPS
        return math.ceil(self.epochs * target_pairs / self.batch_size)
