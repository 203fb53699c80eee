"""Tokenised shards and rankings from plain lists."""

from uuid import uuid4

import polars as pl

from sumsift.selection.distribution import count_words
from sumsift.selection.ranking import rank
from sumsift.selection.scorer import Corpora
from sumsift.selection.shard import Shard
from sumsift.selection.tokens import tokenise


def shard_of(folder, documents, summaries=None):
    """`documents` is a list, or a mapping from number to text."""
    by_id = documents if isinstance(documents, dict) else dict(enumerate(documents))
    columns = {
        "id": [f"{number:03}" for number in by_id],
        "document": list(by_id.values()),
        "summary": summaries or [None] * len(by_id),
        "source": ["s"] * len(by_id),
    }
    shard = Shard(folder / f"{uuid4().hex}.parquet", folder)
    pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).write_parquet(shard.text)
    tokenise(shard)
    return shard


def ranking_of(scorer, target, pool, seed=0):
    folder = target.tokens / uuid4().hex
    folder.mkdir()
    count_words([target], pool, folder)
    return rank(scorer, Corpora([target], pool, seed, folder), None, folder / "ranking")


def ranked(scorer, target, *pool, seed=0):
    path = ranking_of(scorer, target, pool, seed).path
    return pl.read_parquet(path).select("id", "score", "rank")
