"""How often each word occurs in the target's training documents and in the pool's."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from sumsift.selection.tokens import vocabulary_path


def count_words(target: Sequence[Path], pool: Sequence[Path]) -> pl.LazyFrame:
    """`word`, `target` and `pool`, from the token files of both."""

    def counts(tokens: Sequence[Path], side: str) -> pl.LazyFrame:
        vocabularies = pl.scan_parquet([vocabulary_path(path) for path in tokens], glob=False)
        return vocabularies.rename({"count": side})

    both = pl.concat([counts(target, "target"), counts(pool, "pool")], how="diagonal")
    return both.group_by("word").agg(pl.col("target", "pool").sum()).sort("word")
