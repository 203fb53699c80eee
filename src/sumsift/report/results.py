"""What a report shows, whatever it is shown in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from sumsift.corpus.output import write_rows
from sumsift.experiment.schema import Experiment


@dataclass(frozen=True)
class Results:
    experiment: Experiment
    means: pl.DataFrame  # a row for each system and metric
    differences: pl.DataFrame  # the same, against the baseline
    documents: pl.DataFrame  # a row for each system, seed and document
    data: Mapping[str, Mapping[str, float]]  # "target" or "pool" → statistic → value
    notes: Sequence[str]
    warnings: Sequence[str]

    def write_csv(self, folder: Path) -> None:
        for name in ("means", "differences", "documents"):
            write_rows([getattr(self, name)], folder / f"{name}.csv")
