"""From summaries to scores, the best seed and the comparison."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

import numpy as np
import polars as pl
from pydantic import SerializeAsAny

from sumsift.core.settings import Settings
from sumsift.corpus.shards import read_records
from sumsift.corpus.splits import sample
from sumsift.evaluation import statistics, style, verdicts
from sumsift.evaluation.choice import choose
from sumsift.evaluation.language import language_warning
from sumsift.evaluation.metric import Metric, measure
from sumsift.evaluation.statistics import Scores
from sumsift.storage.manifest import Stats
from sumsift.tasks.stage import Action, Job, Placement

MEANS, DIFFERENCES, DOCUMENTS = "means.parquet", "differences.parquet", "documents.parquet"
CONTROLS, PREDICTIONS, _SCORES = "controls.parquet", "predictions.parquet", "scores.parquet"


class Evaluate(Action):
    """One metric's score for each summary."""

    version: ClassVar[int] = 2

    metric: SerializeAsAny[Metric]
    limit: int | None = None

    @property
    def placement(self) -> Placement:
        return "gpu" if self.metric.runs_a_model else None

    def run(self, job: Job) -> Stats:
        predictions = pl.read_parquet(job.folder("predictions") / PREDICTIONS)["prediction"]
        rows = read_records(*job.shards("rows")).with_columns(predictions).with_row_index("row")
        rows = sample(rows, self.limit)
        scores = measure(self.metric, rows.drop("row"))
        scores.with_columns(rows["row"]).write_parquet(job.out / _SCORES)
        figures = scores.select(self.metric.columns())
        return {
            "rows": rows.height,
            "means": figures.mean().row(0, named=True),
            "undefined": figures.null_count().row(0, named=True),
            "language_warning": language_warning(self.metric, rows),
        }


class Choose(Action):
    """The seed that is best on validation. It never sees a test score."""

    column: str
    seeds: tuple[int, ...]

    def run(self, job: Job) -> Stats:
        folders = zip(self.seeds, job.inputs["validation"], strict=True)
        scores = {seed: scores_by_seed([folder], self.column) for seed, folder in folders}
        best = choose(scores)
        choice = {"seed": best, "by": self.column, "score": statistics.mean_of(scores[best])}
        (job.out / "choice.json").write_text(json.dumps(choice), encoding="utf-8")
        return choice


class ComparedSystem(Settings):
    """A system in a comparison. Its inputs are each seed's predictions, and then its scores."""

    seeds: tuple[int | None, ...]
    columns: tuple[str, ...]
    rivals: tuple[str, ...]  # the baseline, and any random control
    paired_with: tuple[str, ...]  # the rivals whose seeds go back to the same models as its own
    corrected: bool  # whether its verdicts share one chance of error with the others'


class Compare(Action):
    """The tables of all systems without a failed seed: the seeds that survive may be lucky."""

    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "its estimates of the seeds and documents needed were unreliable"
    tolerant: ClassVar[bool] = True

    entrants: tuple[tuple[str, ComparedSystem], ...]
    baseline: str
    primary: str
    margin: float

    def run(self, job: Job) -> Stats:
        entrants = {name: entrant for name, entrant in self.entrants if name in job.inputs}
        scores, documents = {}, []
        for name, entrant in entrants.items():
            folders = job.inputs[name]
            step = len(folders) // len(entrant.seeds)
            runs = [folders[start : start + step] for start in range(0, len(folders), step)]
            tables = [[_predictions(run[0]), *map(read_scores, run[1:])] for run in runs]
            scores[name] = {
                column: np.stack([_column(run, column) for run in tables])
                for column in (*entrant.columns, *style.COLUMNS)
            }
            for seed, run in zip(entrant.seeds, tables, strict=True):
                rows = pl.concat(run, how="align_left").drop("row")
                labels = {"system": pl.lit(name), "seed": pl.lit(seed, pl.Int64)}
                documents.append(rows.select(**labels, **{c: pl.col(c) for c in rows.columns}))

        pairs = [(name, it) for name in entrants for it in entrants[name].rivals if it in entrants]
        compared = verdicts.compare(
            scores,
            pairs,
            self.primary,
            uncorrected=[(name, it) for name, it in pairs if not entrants[name].corrected],
            paired=[(name, it) for name, it in pairs if it in entrants[name].paired_with],
            margin=self.margin,
        )
        compared.filter(baseline=self.baseline).write_parquet(job.out / DIFFERENCES)
        compared.remove(baseline=self.baseline).write_parquet(job.out / CONTROLS)
        statistics.means(scores).write_parquet(job.out / MEANS)
        pl.concat(documents or [pl.DataFrame()], how="diagonal").write_parquet(job.out / DOCUMENTS)
        return {"systems": list(entrants)}


def _predictions(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / PREDICTIONS).with_row_index("row")


def read_scores(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / _SCORES)


def scores_by_seed(folders: Iterable[Path], column: str) -> Scores:
    """One column of the scores in these folders, of which each holds a seed's."""
    return np.stack([read_scores(folder)[column] for folder in folders])


def _column(tables: list[pl.DataFrame], name: str) -> Scores:
    return next(table[name] for table in tables if name in table.columns).to_numpy()
