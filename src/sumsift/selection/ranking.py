"""The pool in order of merit, and the way from a ranking back to its rows."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from sumsift import progress
from sumsift.corpus.frames import beside
from sumsift.errors import InputError
from sumsift.selection.scorer import Corpora, Scorer


def rank(scorer: Scorer, corpora: Corpora) -> pl.DataFrame:
    """Every row of the pool without its text, best first. A row with no score has no rank."""
    score_shard = scorer.fit(corpora)
    scored = []
    with progress.bar("shards", len(corpora.pool)) as advance:
        for index, shard in enumerate(corpora.pool):
            rows = shard.lengths().with_row_index("row")
            scores = pl.Series(score_shard(shard)).cast(pl.Float64).fill_nan(None)
            if len(scores) != rows.height:
                raise InputError(
                    f"the scorer '{scorer.kind}' gave {len(scores)} scores for {rows.height} rows. "
                    "Give one for each row, and null where there is none."
                )
            scored.append(rows.with_columns(score=scores, shard=pl.lit(index)))
            advance(1)
    ranked = pl.concat(scored).sort(
        ["score", "id", "source"],
        descending=[not scorer.lower_is_better, False, False],
        nulls_last=True,
        maintain_order=True,
    )
    position = pl.int_range(1, pl.len() + 1)
    return ranked.with_columns(rank=pl.when(pl.col("score").is_not_null()).then(position))


def fetch(chosen: pl.DataFrame, pool: Sequence[Path]) -> pl.DataFrame:
    """The records of these rows of a ranking, with `score` and `rank`, best first."""
    chosen = chosen.sort("shard", "row")
    by_shard = chosen.group_by("shard", maintain_order=True)
    records = pl.concat(
        (pl.read_parquet(pool[shard])[rows["row"]] for (shard,), rows in by_shard),
        how="diagonal_relaxed",
    )
    return beside(records, chosen.select("score", "rank")).sort("rank")
