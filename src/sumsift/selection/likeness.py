"""Whether a pool has anything like the target, judged by how alike the target's own pairs are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from sumsift.selection.shard import Shard, sample_of, shards_at

ROWS = 500  # of the target, and of the top of a ranking

_LEAST_TARGET_ROWS = 10
_MOST_NEAREST = 50
_LEAST_LIKENESS = 0.6  # of the target's own


def is_unlike(target: Any, pool: Any) -> bool:
    """Of two dense or sparse matrices, each row of length one.

    It compares mean cosines to the target's rows: of the nearest hundredth of the pool, and of the
    target's median row, which is not compared with itself.
    """
    rows = target.shape[0]
    if rows < _LEAST_TARGET_ROWS:
        return False
    total = target.sum(axis=0)
    own = (target @ total - (target * target).sum(axis=1)) / (rows - 1)
    nearest = np.sort(pool @ total / rows)[-np.clip(pool.shape[0] // 100, 1, _MOST_NEAREST) :]
    return bool(nearest.mean() < _LEAST_LIKENESS * np.median(own))


def is_unlike_in_words(target: Sequence[Shard], pool: Sequence[Shard], best: pl.DataFrame) -> bool:
    """By the tf-idf of documents, for the rows `best` of a ranking."""
    from scipy import sparse

    from sumsift.selection.features import tf_idf

    sides = sample_of(target, ROWS), shards_at(pool, best)
    if not sides[0]:
        return False
    features = tf_idf(lambda shard: shard.documents().without_marks(), [*sides[0], *sides[1]])
    return is_unlike(*(sparse.vstack([*map(features, side)], dtype=float) for side in sides))
