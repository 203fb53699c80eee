"""From the pool to a selection."""

import json
from pathlib import Path
from threading import Semaphore
from typing import Any, ClassVar

import polars as pl
from pydantic import SerializeAsAny

from sumsift.core.errors import InputError
from sumsift.core.parallel import over_shards
from sumsift.corpus.schema import SCHEMA
from sumsift.corpus.shards import count_rows, shards_in, write_shards
from sumsift.selection import likeness
from sumsift.selection.distribution import count_of_words, count_words
from sumsift.selection.explanation import Explanation, explain
from sumsift.selection.guards import DuplicateFilter
from sumsift.selection.ranking import Ranking, check_length, fetch, rank
from sumsift.selection.scorer import Corpora, Scorer
from sumsift.selection.shard import Shard, lengths_of
from sumsift.selection.take import Take
from sumsift.selection.tokens import tokenise
from sumsift.storage.manifest import DIAGNOSTICS, Stats
from sumsift.tasks.stage import Action, Job, Placement

SELECTION = Path(DIAGNOSTICS, "selection.parquet")
_EXPLANATION = Path(DIAGNOSTICS, "explanation.json")
LEAKS = "leaks.parquet"
_RANKING, _OPTIONS, _SCORER_STATS = "ranking.parquet", "options.json", "scorer.json"
_ROW_GROUP = 1024
# Several files are tokenised at once, and a shard takes many times its size meanwhile.
_TOKENISERS = Semaphore(pl.thread_pool_size())


def tokenised(job: Job, role: str) -> list[Shard]:
    """The shards of a role, with the inputs ROLE_tokens and any ROLE_prepared."""
    files, tokens = job.inputs[role], job.inputs[f"{role}_tokens"]
    prepared = job.inputs.get(f"{role}_prepared", [None] * len(files))
    return [
        Shard(text, tokens[number], preparation=prepared[number])
        for number, file in enumerate(files)
        for text in shards_in([file])
    ]


def explanation_in(selection: Path) -> Explanation:
    return Explanation.model_validate_json((selection / _EXPLANATION).read_bytes())


class Tokenise(Action):
    version: ClassVar[int] = 2

    @property
    def placement(self) -> Placement:
        return "dask"

    def run(self, job: Job) -> Stats:
        ratio = pl.col("summary_words") / pl.col("document_words").clip(1)
        lengths = pl.col("document_words", "summary_words"), ratio.alias("ratio")

        def work(shard: Shard) -> pl.DataFrame:
            with _TOKENISERS:
                tokenise(shard)
            return shard.lengths().select(lengths).cast(pl.Float64).sum()

        shards = [Shard(text, job.out) for text in job.shards("rows")]
        sums, rows = pl.concat(over_shards(work, shards)).sum(), count_rows(job.shards("rows"))
        return {"rows": rows, "means": (sums / max(1, rows)).row(0, named=True)}


class Distribution(Action):
    def run(self, job: Job) -> Stats:
        count_words(tokenised(job, "target"), tokenised(job, "pool"), job.out)
        return {"rows": count_of_words(job.out)}


class _Scoring(Action):
    scorer: SerializeAsAny[Scorer]

    @property
    def placement(self) -> Placement:
        return "gpu" if self.scorer.runs_a_model else None


def _options(job: Job) -> dict[str, Any]:
    given = "options" in job.inputs
    return json.loads((job.folder("options") / _OPTIONS).read_bytes()) if given else {}


class PrepareOptions(_Scoring):
    """It reads every file, but its result seldom changes, so it seldom outdates a `Prepare`."""

    def run(self, job: Job) -> Stats:
        options = self.scorer.prepare_options(tokenised(job, "target"), tokenised(job, "pool"))
        (job.out / _OPTIONS).write_text(json.dumps(options, sort_keys=True), encoding="utf-8")
        return {}


class Prepare(_Scoring):
    """A scorer's own work on one file."""

    def run(self, job: Job) -> Stats:
        for shard in tokenised(job, "rows"):
            prepared = pl.DataFrame(self.scorer.prepare(shard, **_options(job)))
            check_length(self.scorer, "prepared rows", prepared.height, shard.lengths().height)
            prepared.write_parquet(job.out / shard.text.name, compression="lz4")
        return {"rows": count_rows(job.shards("rows"))}


class Rank(_Scoring):
    seed: int = 0

    def run(self, job: Job) -> Stats:
        if not (rows := count_rows(job.shards("pool"))):
            raise InputError("the pool has no usable row. Check its columns.")
        counts = job.folder("distribution") if "distribution" in job.inputs else None
        target, pool = tokenised(job, "target"), tokenised(job, "pool")
        corpora = Corpora(target, pool, self.seed, counts, _options(job))
        leaks = pl.read_parquet(job.folder("leaks") / LEAKS) if "leaks" in job.inputs else None
        ranked = len(rank(self.scorer, corpora, leaks, job.out / _RANKING))
        unscored = rows - ranked - (0 if leaks is None else leaks.height)
        if corpora.stats:
            (job.out / _SCORER_STATS).write_text(json.dumps(corpora.stats), encoding="utf-8")
        dropped = {"has no score": unscored} if unscored else {}
        return {**corpora.stats, "rows": ranked, "dropped": dropped}


class Select(Action, Take):
    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "shared boilerplate makes no copy"

    distinct: bool

    def run(self, job: Job) -> Stats:
        ranking = Ranking(job.folder("ranking") / _RANKING)
        target, pool = tokenised(job, "target"), tokenised(job, "pool")
        admit = DuplicateFilter(pool) if self.distinct else None
        taken = self.rows(ranking, lengths_of(target), admit)
        rows = fetch(taken.rows, pool)
        (job.out / DIAGNOSTICS).mkdir()
        rows.write_parquet(job.out / SELECTION, compression="lz4")
        explanation = explain(taken.rows, ranking, target, pool)
        (job.out / _EXPLANATION).write_text(explanation.model_dump_json(indent=2), encoding="utf-8")
        # Training reads the pairs without scores or their order, which shift as the pool grows.
        pairs = rows.select(SCHEMA.names).sort("source", "id", "document")
        write_shards((part.rechunk() for part in pairs.iter_slices(_ROW_GROUP)), job.out)
        sources = rows["source"].value_counts().sort("count", "source", descending=[True, False])
        return {
            "rows": rows.height,
            "ranked": len(ranking),
            "deepest_rank": rows["rank"].max() if self.take == "top" else rows["rank"].min(),
            "duplicates": taken.refused,
            "sources": dict(sources.iter_rows()),
            "bins": taken.bins,
            "unlike_target": _is_unlike(ranking, target, pool),
        }


def _is_unlike(ranking: Ranking, target: list[Shard], pool: list[Shard]) -> bool:
    """As the scorer judged, or else by the words of the best rows."""
    file = ranking.path.with_name(_SCORER_STATS)
    stats = json.loads(file.read_bytes()) if file.exists() else {}
    if "unlike_target" in stats:
        return bool(stats["unlike_target"])
    return likeness.is_unlike(target, pool, next(ranking.pages()).head(likeness.ROWS))
