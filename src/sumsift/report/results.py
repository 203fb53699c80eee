"""What a report shows, whatever it is shown in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from sumsift.corpus.output import write_rows
from sumsift.experiment.schema import REFERENCES, Experiment
from sumsift.report.explanation import as_text
from sumsift.report.recommendation import Recommendation
from sumsift.report.selections import Selected


@dataclass(frozen=True)
class Results:
    """The tables of an experiment, and all that is said about them."""

    experiment: Experiment
    means: pl.DataFrame  # a row for each system and metric
    differences: pl.DataFrame  # the same, against the baseline
    documents: pl.DataFrame  # a row for each system, seed and document
    compared_at: str = ""
    best_seeds: Mapping[str, int | None] = field(default_factory=dict)  # on validation, by system
    failed: Mapping[str, str] = field(default_factory=dict)  # system → the first stage it lacks
    data: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # of target and pool
    notes: Sequence[str] = ()  # these and the warnings quote nothing from the corpora
    warnings: Sequence[str] = ()
    overlaps: Sequence[Mapping[str, Any]] = ()  # copies between the target's splits
    recommendations: Sequence[Recommendation] = ()
    selections: Sequence[Selected] = ()
    copies: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # by the guard that found them

    @property
    def ranked(self) -> list[str]:
        """The systems, best first."""
        primary = self.experiment.evaluation.primary_column
        means = self.means.filter(pl.col("system") != REFERENCES, metric=primary)
        order = means.sort("mean", descending=True, nulls_last=True, maintain_order=True)
        return order["system"].to_list()

    def write(self, folder: Path) -> None:
        for name in ("means", "differences", "documents"):
            write_rows([getattr(self, name)], folder / f"{name}.csv")
        self._remove_outdated(folder)
        for guard, copies in self.copies.items():
            if copies.height:
                write_rows([copies], folder / f"{guard}.csv")
        for each in self.selections:
            path = folder / "why" / f"{each.label}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(as_text(each.explanation) + "\n", encoding="utf-8")
        for each in self.recommendations:
            write_rows(each.training_set(), folder / each.file)
        points = [
            {"system": each.system, "metric": each.by, "chosen": point["n"] == each.n, **point}
            for each in self.recommendations
            for point in each.curve
        ]
        if points:
            write_rows([pl.DataFrame(points)], folder / "sizes.csv")

    @staticmethod
    def _remove_outdated(folder: Path) -> None:
        """What an earlier version of the experiment left would pass for a result of this one."""
        patterns = [
            "leaks.csv",
            "overlap.csv",
            "sizes.csv",
            "why/**/*.txt",
            "training-sets/*.parquet",
        ]
        for path in [path for pattern in patterns for path in folder.glob(pattern)]:
            path.unlink(missing_ok=True)
