"""Default lengths of summaries, which follow the target's own."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sumsift.errors import InputError
from sumsift.training.order import sample
from sumsift.training.rows import count_rows, read_rows

SAMPLE = 10_000  # summaries: enough for a quantile
MIN_QUANTILE, MAX_QUANTILE, LIMIT_QUANTILE = 0.25, 0.95, 0.99


@dataclass(frozen=True)
class Lengths:
    limit: int  # where training cuts a summary
    min_tokens: int  # for decoding
    max_tokens: int


Split = Callable[[Sequence[str]], Sequence[Sized]]  # the tokens of each text


def summary_lengths(target: Sequence[Path], split: Split, limit: int | None) -> Lengths:
    """Decoding never defaults to more tokens than training showed."""
    chunks = read_rows(target, sample(count_rows(target), SAMPLE), ["summary"])
    counts = [len(tokens) for c in chunks for tokens in split(c["summary"]) if tokens]
    if not counts:
        raise InputError(
            "The target's training split has no summary to take lengths from. "
            "Give a target that has summaries."
        )
    quantiles = [MIN_QUANTILE, MAX_QUANTILE, LIMIT_QUANTILE]
    fewest, most, longest = np.quantile(counts, quantiles, method="nearest").tolist()
    limit = limit or longest
    return Lengths(limit, min(fewest, limit), min(most, limit))
