"""What the scorers that compare distributions of words have in common."""

from collections.abc import Callable
from typing import ClassVar

import polars as pl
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


def mean_over_words(shard: Shard, values: pl.Series, term: pl.Expr) -> pl.DataFrame:
    """Each document's `mean` of a term of `value` and `count`, and its `length`.

    `values` has one for each word of the shard. Words whose value is null do not count.
    """
    return pl.concat(_means(block, values, term) for _, block in shard.documents().blocks())


def _means(documents: Texts, values: pl.Series, term: pl.Expr) -> pl.DataFrame:
    bag, count = documents.bag(), pl.col("count")
    means = (
        bag.lazy()
        .with_columns(count.cast(pl.Int64), value=values.gather(bag["id"]))
        .select(
            "row",
            total=(count * term * _FIXED_POINT).round().cast(pl.Int64),
            length=count * pl.col("value").is_not_null(),
        )
        .group_by("row")
        .sum()
        .filter(pl.col("length") > 0)
        .select("row", "length", mean=pl.col("total") / _FIXED_POINT / pl.col("length"))
        .collect()
    )
    rows = pl.select(row=pl.int_range(len(documents), dtype=pl.UInt32))
    return rows.join(means, on="row", how="left", maintain_order="left")
