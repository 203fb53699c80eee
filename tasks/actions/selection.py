"""From the pool to a selection."""

from pathlib import Path

import polars as pl
from pydantic import SerializeAsAny

from sumsift import progress
from sumsift.corpus.record import SCHEMA
from sumsift.corpus.shards import write_shards
from sumsift.selection.distribution import count_words
from sumsift.selection.ranking import fetch, rank
from sumsift.selection.scorer import Corpora, Scorer
from sumsift.selection.take import Take
from sumsift.selection.tokens import Shard, tokenise
from sumsift.storage.manifest import Facts
from sumsift.storage.store import ABOUT
from sumsift.tasks.stage import Action, Job

SELECTION = Path(ABOUT, "selection.parquet")
_WORD_COUNTS, _RANKING = "word_counts.parquet", "ranking.parquet"
_ROW_GROUP = 1024


class Tokenise(Action):
    def run(self, job: Job) -> Facts:
        shards = [Shard(text, job.out / text.name) for text in job.shards("rows")]
        with progress.bar("shards", len(shards)) as advance:
            for shard in shards:
                tokenise(shard)
                advance(1)
        lengths = pl.concat(shard.lengths() for shard in shards)
        ratio = pl.col("summary_words") / pl.col("document_words").clip(1)
        means = lengths.select(pl.col("document_words", "summary_words").mean(), ratio=ratio.mean())
        return {"rows": lengths.height, "means": means.row(0, named=True)}


class Distribution(Action):
    def run(self, job: Job) -> Facts:
        counts = count_words(job.shards("target_tokens"), job.shards("pool_tokens"))
        counts.sink_parquet(job.out / _WORD_COUNTS)
        return {"rows": pl.scan_parquet(job.out / _WORD_COUNTS).select(pl.len()).collect().item()}


class Rank(Action):
    scorer: SerializeAsAny[Scorer]
    seed: int = 0

    def run(self, job: Job) -> Facts:
        def shards(role: str) -> list[Shard]:
            return list(map(Shard, job.shards(role), job.shards(f"{role}_tokens")))

        word_counts = pl.scan_parquet(job.folder("distribution") / _WORD_COUNTS)
        rows = rank(self.scorer, Corpora(shards("target"), shards("pool"), word_counts, self.seed))
        rows.drop_nulls("rank").write_parquet(job.out / _RANKING)
        unscored = rows["rank"].null_count()
        dropped = {"has no score": unscored} if unscored else {}
        return {"rows": rows.height - unscored, "dropped": dropped}


class Select(Action, Take):
    def run(self, job: Job) -> Facts:
        ranking = pl.read_parquet(job.folder("ranking") / _RANKING)
        target = pl.concat(
            pl.read_parquet(tokens, columns=["document_words", "summary_words"])
            for tokens in job.shards("target_tokens")
        )
        chosen, bins = self.rows(ranking, target)
        rows = fetch(chosen, job.shards("pool"))
        (job.out / ABOUT).mkdir()
        rows.write_parquet(job.out / SELECTION)
        # Training reads the pairs without scores or their order, which shift as the pool grows.
        pairs = rows.select(SCHEMA.names).sort("source", "id", "document")
        write_shards((part.rechunk() for part in pairs.iter_slices(_ROW_GROUP)), job.out)
        sources = rows["source"].value_counts().sort("count", "source", descending=[True, False])
        return {
            "rows": rows.height,
            "ranked": ranking.height,
            "deepest_rank": rows["rank"].max() if self.take == "top" else rows["rank"].min(),
            "sources": dict(sources.iter_rows()),
            "bins": bins,
        }
