"""An experiment's results, whatever they are shown in, and the files that hold them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from sumsift.corpus.output import write_rows
from sumsift.corpus.shards import beside, with_all_columns
from sumsift.experiment.schema import REFERENCES, Experiment
from sumsift.report.choices import Choice
from sumsift.report.selections import Selected, as_text
from sumsift.report.teaching import Teaching

_OPTIONAL_FILES = (
    "leaks.csv",
    "unlabelled-leaks.csv",
    "overlap.csv",
    "sizes.csv",
    "choices.csv",
    "why/**/*.txt",
    "training-sets/*.parquet",
    "model-labelled/*.parquet",
)


@dataclass(frozen=True)
class Recommendation:
    system: str
    selection: str
    n: int  # 0 adds nothing
    by: str  # the metric that was compared on validation
    curve: Sequence[Mapping[str, Any]]  # `n`, `mean`, and against 0: `difference`, `low`, `high`
    phases: Sequence[Sequence[Path]] = ()  # the files that the chosen size was trained on

    @property
    def file(self) -> str:
        return f"training-sets/{self.system}.parquet"

    def changes(self) -> list[tuple[int, float]]:
        """Each place on the curve that has one, with its difference from adding nothing."""
        known = (item for item in enumerate(self.curve) if "difference" in item[1])
        return [(0, 0.0), *((place, point["difference"]) for place, point in known)]

    def in_words(self) -> str:
        best = next(point for point in self.curve if point["n"] == self.n)
        if not self.n and any(point.get("difference", 0) > 0 for point in self.curve):
            said = [f"Add nothing from '{self.selection}': no size is clearly ahead in {self.by}."]
        elif not self.n:
            said = [
                f"Add nothing from '{self.selection}': the pool does not help here.",
                f"No size that was tried scored above the rest of the data alone in {self.by}.",
            ]
        else:
            said = [f"Add {self.n:,} pairs from '{self.selection}'."]
        if "difference" in best:
            said.append(f"On validation they raise {self.by} by {best['difference']:.3f}.")
            if best["low"] <= 0:
                said.append("That is within the noise, so adding nothing may do as well.")
        if self.n == self.curve[-1]["n"]:
            said.append("This was the largest size tried: a larger one may do better still.")
        return " ".join([*said, f"The training set is {self.file}."])

    def training_set(self) -> Iterator[pl.DataFrame]:
        numbers = [number for number, files in enumerate(self.phases, 1) for _ in files]
        parts = with_all_columns([file for files in self.phases for file in files])
        for number, rows in zip(numbers, parts, strict=True):
            rows = rows.with_columns(split=pl.lit("train"))  # a pool's own splits mean nothing here
            phase = pl.select(phase=pl.repeat(number, rows.height))
            yield beside(rows, phase) if len(self.phases) > 1 else rows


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
    choices: Sequence[Choice] = ()
    teachings: Sequence[Teaching] = ()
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
        for path in [path for pattern in _OPTIONAL_FILES for path in folder.glob(pattern)]:
            path.unlink(missing_ok=True)  # or it would pass for a result of this run
        for guard, copies in self.copies.items():
            if copies.height:
                write_rows([copies], folder / f"{guard}.csv")
        for each in self.selections:
            path = folder / "why" / f"{each.label}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(as_text(each.explanation) + "\n", encoding="utf-8")
        for sweep in self.recommendations:
            write_rows(sweep.training_set(), folder / sweep.file)
        for teaching in self.teachings:
            labelled_by = pl.lit(f"model: {teaching.teacher}")
            parts = with_all_columns(teaching.shards)
            write_rows(
                (rows.with_columns(labelled_by=labelled_by) for rows in parts),
                folder / teaching.file,
            )
        points = [
            {"system": each.system, "metric": each.by, "chosen": point["n"] == each.n, **point}
            for each in self.recommendations
            for point in each.curve
        ]
        if points:
            write_rows([pl.DataFrame(points)], folder / "sizes.csv")
        if options := [row for choice in self.choices for row in choice.rows()]:
            write_rows([pl.DataFrame(options, infer_schema_length=None)], folder / "choices.csv")
