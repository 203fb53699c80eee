"""What a model is trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class TrainingData:
    """Parquet shards with the text columns `document` and `summary`."""

    phases: Sequence[Sequence[Path]]  # usually one; they share the steps equally, in order
    target: Sequence[Path]  # sets `epochs` and default lengths, even if it is not trained on
    validation: Sequence[Path]


@dataclass(frozen=True)
class Outcome:
    steps: int
    best_step: int
    validation_loss: float | None  # None without validation pairs
    pairs: int
    pairs_seen: int  # distinct
    truncated_documents: int  # among those seen
    resumed_from_step: int | None
