"""An experiment's results, whatever they are shown in, and the files that hold them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sumsift.corpus.output import write_rows
from sumsift.corpus.shards import beside, with_all_columns
from sumsift.evaluation.statistics import Scores
from sumsift.experiment.rivals import random_controls
from sumsift.experiment.schema import REFERENCES, Experiment
from sumsift.report.choices import Choice
from sumsift.report.selections import Selected, as_text
from sumsift.report.teaching import Teaching
from sumsift.report.wording import interval, number

Verdict = dict[str, Any]  # a row of the differences in the primary column

_OPTIONAL_FILES = (
    "leaks.csv",
    "unlabelled-leaks.csv",
    "overlap.csv",
    "controls.csv",
    "subgroups.csv",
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
        for phase_number, rows in zip(numbers, parts, strict=True):
            rows = rows.with_columns(split=pl.lit("train"))  # a pool's own splits mean nothing here
            phase = pl.select(phase=pl.repeat(phase_number, rows.height))
            yield beside(rows, phase) if len(self.phases) > 1 else rows


@dataclass(frozen=True)
class Results:
    """The tables of an experiment, and all that is said about them."""

    experiment: Experiment
    means: pl.DataFrame  # a row for each system and metric
    differences: pl.DataFrame  # the same, against the baseline
    documents: pl.DataFrame  # a row for each system, seed and document
    records: pl.DataFrame = field(default_factory=pl.DataFrame)  # that were evaluated, in order
    controls: pl.DataFrame = field(default_factory=pl.DataFrame)  # against random selections
    subgroups: pl.DataFrame = field(default_factory=pl.DataFrame)
    compared_at: str = ""
    best_seeds: Mapping[str, int | None] = field(default_factory=dict)  # on validation, by system
    failed: Mapping[str, str] = field(default_factory=dict)  # system → the first stage it lacks
    data: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # of target and pool
    notes: Sequence[str] = ()  # they quote nothing from the corpora
    warnings: Sequence[str] = ()  # they quote summaries, unless `log_text` is false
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

    @property
    def all_warnings(self) -> list[str]:
        """With one about copies between splits. Unlike the terminal's, it names no id."""
        counts = ", ".join(map("{rows:,} of {split} in {copy_in}".format_map, self.overlaps))
        copies = (
            f"Target documents have copies in another split, which flatters the scores: {counts}."
        )
        return [*self.warnings, *[copies] * bool(counts)]

    def mean(self, system: str) -> float | None:
        primary = self.experiment.evaluation.primary_column
        return self.means.filter(system=system, metric=primary)["mean"].item()  # type: ignore[no-any-return]

    def scores(self, system: str) -> Scores:
        """In the primary column, by seed and document."""
        seeds = self.documents.filter(system=system).partition_by("seed")
        return np.stack([rows[self.experiment.evaluation.primary_column] for rows in seeds])

    def written(self, system: str) -> pl.DataFrame:
        """The documents' rows of its best seed on validation."""
        is_best = pl.col("seed").eq_missing(self.best_seeds.get(system))
        return self.documents.filter(is_best, system=system)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """Against the baseline, by system."""
        return self._of_primary(self.differences)

    @cached_property
    def against_random(self) -> dict[str, Verdict]:
        """By system. A control may be the baseline too."""
        controls = random_controls(self.experiment)
        rows = [*self.verdicts.values(), *self._of_primary(self.controls).values()]
        return {it["system"]: it for it in rows if controls.get(it["system"]) == it["baseline"]}

    def cells(self, system: str) -> dict[str, str]:
        """Its row in a table of verdicts against the baseline."""
        cells = {"mean": number(self.mean(system)), "difference": "", "interval": ""}
        if not (row := self.verdicts.get(system)):
            return cells | {"verdict": "baseline" * (system == self.experiment.baseline)}
        gain = f"{row['difference']:+.3f}"
        return cells | {"difference": gain, "interval": interval(row), "verdict": row["finding"]}

    def _of_primary(self, table: pl.DataFrame) -> dict[str, Verdict]:
        primary = self.experiment.evaluation.primary_column
        return {row["system"]: row for row in table.to_dicts() if row["metric"] == primary}

    def _documents_with_texts(self) -> Iterator[pl.DataFrame]:
        if not (self.experiment.log_text and self.documents.height):
            yield self.documents
            return
        for run in self.documents.iter_slices(self.records.height):
            yield beside(run, self.records.select("document", reference="summary"))

    def write(self, folder: Path) -> None:
        write_rows([self.means], folder / "means.csv")
        write_rows([self.differences], folder / "differences.csv")
        write_rows(self._documents_with_texts(), folder / "documents.csv")
        for path in [path for pattern in _OPTIONAL_FILES for path in folder.glob(pattern)]:
            path.unlink(missing_ok=True)  # or it would pass for a result of this run
        optional = {**self.copies, "controls": self.controls, "subgroups": self.subgroups}
        for name, table in optional.items():
            if table.height:
                write_rows([table], folder / f"{name}.csv")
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
