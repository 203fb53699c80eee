"""The stages that put out a summary for each row of a split."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
from pydantic import Field

from sumsift.core.errors import InputError, UnansweredError, UnavailableError
from sumsift.corpus.discovery.parts import list_parts
from sumsift.corpus.fields import has_text
from sumsift.corpus.ingest import read_table
from sumsift.corpus.shards import read_records, write_shards
from sumsift.corpus.source import PredictionFile
from sumsift.evaluation.style import style
from sumsift.inference import reranking
from sumsift.inference.problems import about_problems, some_of
from sumsift.inference.trained import load_trained
from sumsift.models.decoding import Decode
from sumsift.storage.manifest import Stats
from sumsift.tasks.actions.choices import chosen_option
from sumsift.tasks.actions.evaluation import PREDICTIONS
from sumsift.tasks.stage import Action, Job, Placement

_CANDIDATES, _PROBLEMS = "candidates.parquet", "problems.parquet"

log = logging.getLogger(__name__)


class RunsModel(Action):
    """Writes with the model in the role `model`, for the documents in the role `rows`."""

    decode: Decode = Decode()
    other_decodings: tuple[Decode, ...] = ()  # the role `decoding` then says which to use
    needs_device: bool = Field(default=True, exclude=True)  # it changes no result

    @property
    def placement(self) -> Placement:
        return "gpu" if self.needs_device else None

    def _decode(self, job: Job) -> Decode:
        option = chosen_option(job.folder("decoding")) if self.other_decodings else 0
        return (self.decode, *self.other_decodings)[option]


class Generate(RunsModel):
    """A summary for each document. One that a server refuses is empty, and is named."""

    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "spaces are kept, and a server's failures are no summaries"

    def run(self, job: Job) -> Stats:
        rows = read_records(*job.shards("rows"))
        summariser, documents = load_trained(job.folder("model")), rows["document"].to_list()
        decode = self._decode(job)
        with _naming_unanswered(rows):
            summaries = pl.Series(summariser.summarise(documents, decode), dtype=pl.String)
        stats = _write(rows, summaries, job) | summariser.input_stats(documents)
        if any(problems := summariser.problems(documents, decode)):
            notes = about_problems(_names(rows), problems)
            if all(problems) and not any(summaries):
                raise InputError(f"the model wrote nothing for any document. {' '.join(notes)}")
            for note in notes:
                log.warning("%s", note)
            pl.DataFrame({"problem": pl.Series(problems, dtype=pl.String)}).write_parquet(
                job.out / _PROBLEMS
            )
            stats["problems"] = dict(Counter(filter(None, problems)))
        if seconds := summariser.seconds(documents, decode):
            stats["seconds"] = seconds
        return stats


class Candidates(RunsModel):
    """More summaries for each document, to be reranked."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = Generate.version_note

    count: int

    def run(self, job: Job) -> Stats:
        rows = read_records(*job.shards("rows"))
        summariser, documents = load_trained(job.folder("model")), rows["document"].to_list()
        with _naming_unanswered(rows):
            written = summariser.candidates(documents, self._decode(job), self.count)
        pl.DataFrame({"candidates": written}, {"candidates": pl.List(pl.String)}).write_parquet(
            job.out / _CANDIDATES
        )
        return {"rows": len(documents)}


class Rerank(Action):
    """A stage apart from the candidates, so that other weights generate nothing again."""

    rerank: reranking.RerankSettings

    @property
    def placement(self) -> Placement:
        return "gpu" if self.rerank.metric and self.rerank.metric.runs_a_model else None

    def run(self, job: Job) -> Stats:
        rows = read_records(*job.shards("rows"))
        own = pl.read_parquet(job.folder("predictions") / PREDICTIONS)["prediction"]
        others = pl.read_parquet(job.folder("candidates") / _CANDIDATES)["candidates"]
        candidates = [[first, *rest] for first, rest in zip(own, others, strict=True)]
        chosen = pl.Series(self.rerank.choose(rows["document"].to_list(), candidates))
        return _write(rows, chosen, job) | {"changed": int((chosen != own).sum())}


class Label(Action):
    """Unlabelled documents with a teacher's summaries, as pairs to train on."""

    def run(self, job: Job) -> Stats:
        summaries = pl.read_parquet(job.folder("predictions") / PREDICTIONS)["prediction"]
        rows = read_records(*job.shards("rows")).with_columns(summary=summaries)
        problem: pl.Expr = pl.when(~has_text(pl.col("summary"))).then(pl.lit("empty"))
        if (file := job.folder("generated") / _PROBLEMS).exists():
            problem = pl.coalesce(pl.lit(pl.read_parquet(file)["problem"]), problem)
        problems = rows.select(problem=problem)["problem"]
        dropped = {f"reply {why}": n for why, n in Counter(problems.drop_nulls()).items()}
        if not (count := write_shards([rows.filter(problems.is_null()).rechunk()], job.out)):
            reasons = ", ".join(f"{n:,} ({why})" for why, n in dropped.items())
            raise InputError(f"the teacher wrote no usable summary: {reasons}. Check its settings.")
        return {"rows": count, "dropped": dropped}


class References(Action):
    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "sentence tags are no words"

    def run(self, job: Job) -> Stats:
        rows = read_records(*job.shards("rows"))
        return _write(rows, rows["summary"], job)


class Predictions(Action):
    """Summaries that another tool wrote, matched to the split by id."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "sentence tags are no words, and a cell may spell a list"

    file: PredictionFile

    def files(self) -> list[Path]:
        return [file for part in list_parts(self.file.path) for file in part.files()]

    def identity(self) -> dict[str, Any]:
        parts = [part.identity() for part in list_parts(self.file.path)]
        return super().identity() | {"file": self.file.options.model_dump(), "parts": parts}

    def check(self, built: Stats | None) -> None:
        self.read()

    def read(self) -> pl.DataFrame:
        given = read_table(self.file.path, self.file.options, required=["id", "prediction"])
        given = given.select("id", pl.col("prediction").fill_null("")).unique(maintain_order=True)
        if len(twice := given["id"].filter(given["id"].is_duplicated())):
            raise InputError(f"{self.file.path} has two predictions for '{twice[0]}'. Keep one.")
        return given

    def run(self, job: Job) -> Stats:
        rows = read_records(*job.shards("rows"))
        if rows["id"].is_duplicated().any():
            raise InputError(
                f"the target's files share ids, so the rows of {self.file.path} cannot be matched "
                "to them. Give each row of the target an id of its own."
            )
        found = rows.select("id").join(self.read(), on="id", how="left", maintain_order="left")
        if len(missing := found.filter(pl.col("prediction").is_null())["id"]):
            raise InputError(
                f"{self.file.path} has no prediction for {len(missing):,} of the {rows.height:,} "
                f"{rows['split'][0]} rows, such as the id '{missing[0]}'. Add them."
            )
        return _write(rows, found["prediction"], job)


@contextmanager
def _naming_unanswered(rows: pl.DataFrame) -> Iterator[None]:
    """The stage fails, since a stored result would never ask for those documents again."""
    try:
        yield
    except UnansweredError as error:
        names = some_of(_names(rows[list(error.rows)]))
        raise UnavailableError(
            f"{error} Run the command again, or take these out of the data: {names}."
        ) from None


def _names(rows: pl.DataFrame) -> list[str]:
    return [f"id '{name}' of {source}" for source, name in rows["source", "id"].rows()]


def _write(rows: pl.DataFrame, predictions: pl.Series, job: Job) -> Stats:
    rows = rows.with_columns(prediction=predictions)
    kept = rows.select("source", "id", "prediction").hstack(style(rows))
    kept.write_parquet(job.out / PREDICTIONS)
    return {"rows": rows.height}
