"""What the scorers that compare distributions of words have in common."""

from collections.abc import Callable
from typing import ClassVar, cast

import polars as pl
import pyarrow as pa
from pydantic import PositiveFloat, PositiveInt

from sumsift.errors import InputError
from sumsift.selection.distribution import WordCounts
from sumsift.selection.scorer import Scorer
from sumsift.selection.shard import Shard
from sumsift.selection.texts import Texts

# Sums of integers do not depend on their order, so equal documents tie in whatever shard they lie.
_FIXED_POINT = 2**32


class UnigramScorer(Scorer):
    lower_is_better: ClassVar[bool] = True

    alpha: PositiveFloat = 1.0  # added to each word's count
    min_count: PositiveInt = 6  # in the target's training documents and the pool together

    def _log_probabilities(self, counts: WordCounts) -> Callable[[Shard], pl.DataFrame]:
        """`target` and `pool` for each word of a shard. They are null for a word that is rare."""
        words, in_target, in_pool = counts.totals(self.min_count)
        if not words:
            raise InputError(
                f"no word occurs {self.min_count} times in the target and the pool, so there is "
                f"nothing to compare. Give more text, or use {{kind: {self.kind}, min_count: 1}}."
            )
        frequent = pl.col("target") + pl.col("pool") >= self.min_count
        logs = [
            pl.when(frequent).then(
                ((pl.col(side) + self.alpha) / (total + words * self.alpha)).log()
            )
            for side, total in [("target", in_target), ("pool", in_pool)]
        ]
        return lambda shard: counts.of(shard.vocabulary("key")["key"].to_numpy()).select(logs)


def cross_entropies(shard: Shard, log_probabilities: pl.Series) -> pl.DataFrame:
    """Each document's `cross_entropy` under these, and its own `entropy`, in nats.

    There is a probability for each word of the shard. Words without one do not count, and a
    document with no other word gets NaN.
    """
    words = pl.select(
        cost=_fixed(-pl.lit(log_probabilities)), counts=log_probabilities.is_not_null()
    )
    costs, counts = words["cost"].fill_null(0), words["counts"].cast(pl.UInt8)
    sums = pl.concat(_sums(block, costs, counts) for _, block in shard.documents().blocks())
    length = pl.col("length")
    return sums.select(
        cross_entropy=pl.col("cost") / _FIXED_POINT / length,
        entropy=length.log() - pl.col("c_log_c") / _FIXED_POINT / length,
    )


def _sums(documents: Texts, costs: pl.Series, counts: pl.Series) -> pl.DataFrame:
    bag = documents.bag()
    count = bag["count"] * counts.gather(bag["id"])
    c = pl.int_range(cast(int, count.max() or 0) + 1)
    c_log_c = pl.select(_fixed(c * c.clip(1).log())).to_series()
    terms = {
        "length": count,
        "cost": costs.gather(bag["id"]) * count,
        "c_log_c": c_log_c.gather(count),
    }
    # The bag is in order of row, so each row's terms are a list, which is summed where it lies.
    rows = pl.int_range(len(documents) + 1, dtype=pl.UInt32, eager=True)
    offsets = bag["row"].search_sorted(rows, side="left").cast(pl.Int64).to_arrow()
    lists = {
        name: pa.LargeListArray.from_arrays(offsets, term.to_arrow())
        for name, term in terms.items()
    }
    return pl.DataFrame(lists).select(pl.all().list.sum())


def _fixed(value: pl.Expr) -> pl.Expr:
    return (value * _FIXED_POINT).round().cast(pl.Int64)
