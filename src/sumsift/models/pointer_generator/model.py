"""The model kind `pointer_generator`, which is trained from scratch."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

from sumsift.models.base import Model, Summariser
from sumsift.models.pointer_generator.settings import VOCABULARY, PointerGeneratorSettings
from sumsift.training.data import TrainingJob


class PointerGenerator(PointerGeneratorSettings, Model):
    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "attention rounds otherwise on a CPU"
    supports_start: ClassVar[bool] = True
    quoting: ClassVar[tuple[str, ...]] = (VOCABULARY,)

    def train(self, job: TrainingJob) -> dict[str, Any]:
        from sumsift.models.pointer_generator.training import train
        from sumsift.text.words import WordTokeniser

        return asdict(train(self, job, WordTokeniser()))

    def load(self, folder: Path, device: str) -> Summariser:
        from sumsift.models.pointer_generator.summariser import PointerGeneratorSummariser
        from sumsift.text.words import WordTokeniser

        return PointerGeneratorSummariser.load(folder, WordTokeniser(), device)
