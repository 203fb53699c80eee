"""What a report shows, whatever it is shown in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from sumsift.corpus.output import write_rows
from sumsift.experiment.schema import Experiment
from sumsift.report.explanation import as_text
from sumsift.report.recommendation import Recommendation
from sumsift.selection.explanation import Explanation


@dataclass(frozen=True)
class Results:
    experiment: Experiment
    means: pl.DataFrame  # a row for each system and metric
    differences: pl.DataFrame  # the same, against the baseline
    documents: pl.DataFrame  # a row for each system, seed and document
    data: Mapping[str, Mapping[str, float]]  # "target" or "pool" → statistic → value
    notes: Sequence[str]
    warnings: Sequence[str]
    recommendations: Sequence[Recommendation]
    explanations: Mapping[str, Explanation]  # by selection
    copies: Mapping[str, pl.DataFrame]  # by the guard that found them

    def write(self, folder: Path) -> None:
        for name in ("means", "differences", "documents"):
            write_rows([getattr(self, name)], folder / f"{name}.csv")
        self._remove_outdated(folder)
        for guard, copies in self.copies.items():
            if copies.height:
                write_rows([copies], folder / f"{guard}.csv")
        for selection, explanation in self.explanations.items():
            path = folder / "why" / f"{selection}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(as_text(explanation) + "\n", encoding="utf-8")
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
