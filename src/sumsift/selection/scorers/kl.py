"""Scorers that compare a document's words with the target's, in nats. Lower is better.

P(w|target) = (n(w) + α) / (Σ n + Vα)     n counts the target's words; V words are kept
P(w|s)      = the share of w among the kept words of document s, not smoothed

kl           Σ P(w|s) · ln(P(w|s)    / P(w|target))     Shirai and Wakabayashi
moore_lewis  Σ P(w|s) · ln(P(w|pool) / P(w|target))     Moore and Lewis
"""

from typing import ClassVar, cast

import polars as pl
import pyarrow as pa
from pydantic import PositiveFloat, PositiveInt

from sumsift.core.errors import InputError
from sumsift.selection.scorer import Corpora, Scorer, ScoreShard
from sumsift.selection.shard import Shard
from sumsift.selection.texts import Texts

# Sums of integers do not depend on their order, so equal documents tie in whatever shard they lie.
_FIXED_POINT = 2**32


class Kl(Scorer):
    lower_is_better: ClassVar[bool] = True

    alpha: PositiveFloat = 1.0  # added to each word's count
    min_count: PositiveInt = 6  # in the target's training documents and the pool together

    def score(self, shard: Shard, log_p: pl.DataFrame) -> pl.Series:
        """KL(s ‖ target) = −Σ P(w|s) ln P(w|target) + Σ P(w|s) ln P(w|s), for each document."""
        cross_entropy, entropy = _entropies(shard, log_p["target"])
        return (cross_entropy - entropy).clip(0)

    def fit(self, corpora: Corpora) -> ScoreShard:
        counts = corpora.word_counts
        words, in_target, in_pool = counts.totals(self.min_count)
        if not words:
            raise InputError(
                f"no word occurs {self.min_count} times in the target and the pool, so there is "
                f"nothing to compare. Give more text, or use {{kind: {self.kind}, min_count: 1}}."
            )
        is_kept = pl.col("target") + pl.col("pool") >= self.min_count
        log_p = [
            pl.when(is_kept).then(((pl.col(side) + self.alpha) / (n + words * self.alpha)).log())
            for side, n in [("target", in_target), ("pool", in_pool)]
        ]
        return lambda shard: self.score(shard, counts.of(shard.documents().keys).select(log_p))


class MooreLewis(Kl):
    def score(self, shard: Shard, log_p: pl.DataFrame) -> pl.Series:
        """Each document's cross-entropy under the target, less that under the pool."""
        return _entropies(shard, log_p["target"] - log_p["pool"])["cross_entropy"]


def _entropies(shard: Shard, log_p: pl.Series) -> pl.DataFrame:
    """Each document's `cross_entropy` under `log_p`, and its own `entropy`.

    `log_p` has a value for each word of the shard. Words with null do not count, and a document
    with no other word gets NaN.
    """
    costs = pl.select(_fixed(-pl.lit(log_p))).to_series().fill_null(0)
    counts = log_p.is_not_null().cast(pl.UInt8)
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
