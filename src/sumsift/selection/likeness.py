"""Whether a pool has anything like the target, judged by how alike the target's own pairs are."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sumsift.selection.shard import Shard, sample_of, shards_at

ROWS = 500  # of the target, and of the top of a ranking

_LEAST_TARGET_ROWS = 10
_LEAST_LIKENESS = 0.6  # of the target's own


def is_unlike(target: Sequence[Shard], pool: Sequence[Shard], best: pl.DataFrame) -> bool:
    """By the tf-idf of documents, for the rows `best` of a ranking.

    It compares mean cosines to the target's rows: of the nearest hundredth of those rows, and of
    the target's median row, which is not compared with itself.
    """
    from scipy import sparse

    from sumsift.selection.features import tf_idf

    sides = sample_of(target, ROWS), shards_at(pool, best)
    rows = sum(shard.lengths().height for shard in sides[0])
    if rows < _LEAST_TARGET_ROWS:
        return False
    features = tf_idf(lambda shard: shard.documents().without_marks(), [*sides[0], *sides[1]])
    ours, theirs = (sparse.vstack([*map(features, side)], dtype=float) for side in sides)
    total = ours.sum(axis=0)
    own = (ours @ total - (ours * ours).sum(axis=1)) / (rows - 1)
    nearest = np.sort(theirs @ total / rows)[-max(1, best.height // 100) :]
    return bool(nearest.mean() < _LEAST_LIKENESS * np.median(own))
