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
from sumsift.evaluation.choice import choose
from sumsift.evaluation.statistics import Scores, difference
from sumsift.evaluation.verdicts import HARMS, HELPS
from sumsift.experiment.rivals import random_controls
from sumsift.experiment.schema import REFERENCES, Experiment
from sumsift.report.cautions import RUINOUS, Caution, gravest_first
from sumsift.report.choices import Choice
from sumsift.report.selections import Selected, as_text
from sumsift.report.teaching import Teaching
from sumsift.report.wording import interval, metric_name, number

Comparison = dict[str, Any]  # a row of the differences in the primary column

_UNRELIABLE = "do not rely on it"

_OPTIONAL_FILES = (
    "leaks.csv",
    "unlabelled-leaks.csv",
    "overlap.csv",
    "repairs.csv",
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
    """How many pairs of a selection a system chose to add, and how each size did."""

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
        metric = metric_name(self.by)
        best = next(point for point in self.curve if point["n"] == self.n)
        if not self.n and any(point.get("difference", 0) > 0 for point in self.curve):
            said = [f"Add nothing from '{self.selection}': no size is clearly ahead in {metric}."]
        elif not self.n:
            said = [
                f"Add nothing from '{self.selection}': the pool does not help here.",
                f"No size that was tried scored above the rest of the data alone in {metric}.",
            ]
        else:
            said = [f"Add {self.n:,} pairs from '{self.selection}'."]
        if "difference" in best:
            said.append(f"On validation they raise {metric} by {best['difference']:.3f}.")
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
    validation: Mapping[str, Scores] = field(default_factory=dict)  # of the finished systems
    best_seeds: Mapping[str, int | None] = field(default_factory=dict)  # on validation, by system
    failed: Mapping[str, str] = field(default_factory=dict)  # system → the first stage it lacks
    data: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # of target and pool
    notes: Sequence[str] = ()  # they quote nothing from the corpora
    cautions: Sequence[Caution] = ()
    recommendations: Sequence[Recommendation] = ()
    choices: Sequence[Choice] = ()
    teachings: Sequence[Teaching] = ()
    selections: Sequence[Selected] = ()
    copies: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # by the guard that found them
    repairs: pl.DataFrame = field(default_factory=pl.DataFrame)  # the references that were changed

    @cached_property
    def best(self) -> str | None:
        """The chosen system, which every screen names. None if no candidate has finished."""
        experiment, prefer = self.experiment, self.experiment.evaluation.prefer
        if experiment.promote and (named := experiment.promote.system):
            return named if named in self.ranked else None
        if self.validation:
            return choose(self.validation, prefer)
        # Without validation scores only the user's order is left, since the test split judges.
        others_first = sorted(experiment.candidates, key=lambda name: name == experiment.baseline)
        untrained = (name for name in [*prefer, *others_first] if not experiment.is_trained(name))
        return next((name for name in untrained if name in self.ranked), None)

    @property
    def is_reliable(self) -> bool:
        """Whether the chosen system can be recommended."""
        if self.best is None:
            return False
        return not self.is_unsound(self.best) and self.finding(self.best) != HARMS

    def is_unsound(self, system: str) -> bool:
        """Whether it fails to beat a simple baseline, or its summaries have a ruinous fault."""
        is_ruined = any(it.system == system and it.concern in RUINOUS for it in self.cautions)
        return is_ruined or bool(self.unbeaten.get(system))

    def verdict(self, system: str) -> str:
        """What the evaluated split says of a system, in the words that every screen shows."""
        finding = self.finding(system)
        if self.is_unsound(system):
            clear = {HELPS: f"helps, but {_UNRELIABLE}", HARMS: f"harms: {_UNRELIABLE}"}
            return clear.get(finding, _UNRELIABLE)
        if finding:
            return finding
        if system in self.unbeaten and self.simple_baselines:
            return "beats the simple baselines"
        return "baseline" if system == self.experiment.baseline else "not compared"

    def finding(self, system: str) -> str:
        """How it compares with the baseline. Empty if it was not compared."""
        return str(self.against_baseline.get(system, {}).get("finding", ""))

    @cached_property
    def unbeaten(self) -> dict[str, list[str]]:
        """For each of the user's systems, the simple baselines that it does not clearly beat."""
        return {
            system: [rival for rival in self.simple_baselines if not self.beats(system, rival)]
            for system in self.ranked
            if system in self.experiment.systems
        }

    def beats(self, system: str, rival: str) -> bool:
        """Whether it is clearly ahead: by its finding if it has one, else by a 95% interval."""
        if rival == self.experiment.baseline and system in self.against_baseline:
            return self.finding(system) == HELPS
        gain = difference(self.scores(system), self.scores(rival))
        return bool(gain and gain.low > 0)

    @property
    def simple_baselines(self) -> list[str]:
        """Those that have finished, the highest score first."""
        return [name for name in self.ranked if name in self.experiment.simple_baselines]

    @cached_property
    def ranked(self) -> list[str]:
        """The systems that have finished, the highest score first."""
        primary = self.experiment.evaluation.primary_column
        means = self.means.filter(pl.col("system") != REFERENCES, metric=primary)
        order = means.sort("mean", descending=True, nulls_last=True, maintain_order=True)
        return order["system"].to_list()

    @property
    def warnings(self) -> list[str]:
        """Every caution in full, the gravest first."""
        return list(map(str, gravest_first(self.cautions, self.best)))

    def mean(self, system: str) -> float | None:
        primary = self.experiment.evaluation.primary_column
        return self.means.filter(system=system, metric=primary)["mean"].item()  # type: ignore[no-any-return]

    def scores(self, system: str) -> Scores:
        """Its scores in the primary column, by seed and document."""
        seeds = self.documents.filter(system=system).partition_by("seed")
        return np.stack([rows[self.experiment.evaluation.primary_column] for rows in seeds])

    def written(self, system: str) -> pl.DataFrame:
        """The documents' rows of its best seed on validation."""
        is_best = pl.col("seed").eq_missing(self.best_seeds.get(system))
        return self.documents.filter(is_best, system=system)

    @cached_property
    def against_baseline(self) -> dict[str, Comparison]:
        """Each system's comparison with the baseline."""
        return self._of_primary(self.differences)

    @cached_property
    def against_random(self) -> dict[str, Comparison]:
        """Each system's comparison with its random control, which may be the baseline too."""
        controls = random_controls(self.experiment)
        rows = [*self.against_baseline.values(), *self._of_primary(self.controls).values()]
        return {it["system"]: it for it in rows if controls.get(it["system"]) == it["baseline"]}

    def cells(self, system: str) -> dict[str, str]:
        """Its row in a table of verdicts."""
        row = self.against_baseline.get(system)
        return {
            "mean": number(self.mean(system)),
            "difference": number(row["difference"], sign="+") if row else "",
            "interval": interval(row) if row else "",
            "verdict": self.verdict(system),
        }

    def _of_primary(self, table: pl.DataFrame) -> dict[str, Comparison]:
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
        optional["repairs"] = self.repairs if self.experiment.log_text else self.repairs[:, :2]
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
