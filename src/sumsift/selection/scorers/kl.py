"""Scorers that compare a document's words with the target's, in nats. Lower is better.

P(w|target) = (n(w) + α) / (Σ n + Vα)     n counts the target's words; V words are kept
P(w|s)      = the share of w among the kept words of document s, not smoothed

kl           Σ P(w|s) · ln(P(w|s)    / P(w|target))     Shirai and Wakabayashi
moore_lewis  Σ P(w|s) · ln(P(w|pool) / P(w|target))     Moore and Lewis
"""

from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt

from sumsift.core.errors import InputError
from sumsift.selection.arrays import Indices, sums_between
from sumsift.selection.distribution import frequent_words
from sumsift.selection.hashing import places_in
from sumsift.selection.scorer import Corpora, Scorer, ScoreShard
from sumsift.selection.shard import Shard
from sumsift.selection.texts import Texts

# Sums of integers do not depend on their order, so equal documents tie in whatever shard they lie.
_FIXED_POINT = 2**32


class Kl(Scorer):
    lower_is_better: ClassVar[bool] = True
    counts_words: ClassVar[bool] = True

    alpha: PositiveFloat = 1.0  # added to each word's count
    min_count: PositiveInt = 6  # in the target's training documents and the pool together

    def score(self, shard: Shard, log_p: pl.DataFrame) -> pl.Series:
        """KL(s ‖ target) = −Σ P(w|s) ln P(w|target) + Σ P(w|s) ln P(w|s), for each document."""
        cross_entropy, entropy = _entropies(shard, log_p["target"])
        return (cross_entropy - entropy).clip(0)

    def fit(self, corpora: Corpora) -> ScoreShard:
        assert corpora.word_counts
        counts = frequent_words(corpora.word_counts, self.min_count)
        if counts.is_empty():
            raise InputError(
                f"no word occurs {self.min_count} times in the target and the pool, so there is "
                f"nothing to compare. Give more text, or use {{kind: {self.kind}, min_count: 1}}."
            )
        n = pl.col("target", "pool")
        log_p = counts.select(((n + self.alpha) / (n.sum() + pl.len() * self.alpha)).log())
        kept = counts["key"].to_numpy()

        def score(shard: Shard) -> pl.Series:
            places = pl.Series(places_in(kept, shard.documents().keys)).replace(-1, None)
            return self.score(shard, log_p.select(pl.all().gather(places)))

        return score


class MooreLewis(Kl):
    def score(self, shard: Shard, log_p: pl.DataFrame) -> pl.Series:
        """Each document's cross-entropy under the target, less that under the pool."""
        return _entropies(shard, log_p["target"] - log_p["pool"])["cross_entropy"]


def _entropies(shard: Shard, log_p: pl.Series) -> pl.DataFrame:
    """Each document's `cross_entropy` under `log_p`, and its own `entropy`.

    `log_p` has a value for each word of the shard. Words with null do not count, and a document
    with no other word gets NaN.
    """
    costs = pl.select(_fixed(-pl.lit(log_p))).to_series().fill_null(0).to_numpy()
    counts = log_p.is_not_null().to_numpy().astype(np.uint32)
    sums = pl.concat(_sums(block, costs, counts) for _, block in shard.documents().blocks())
    length = pl.col("length")
    return sums.select(
        cross_entropy=pl.col("cost") / _FIXED_POINT / length,
        entropy=length.log() - pl.col("c_log_c") / _FIXED_POINT / length,
    )


def _sums(documents: Texts, costs: Indices, counts: NDArray[np.uint32]) -> pl.DataFrame:
    row, word, count = (column.to_numpy() for column in documents.bag())
    c = pl.int_range(int(count.max(initial=0)) + 1)
    c_log_c = pl.select(_fixed(c * c.clip(1).log())).to_series().to_numpy()
    offsets = np.searchsorted(row, np.arange(len(documents) + 1, dtype=row.dtype))
    return pl.DataFrame(
        {
            "length": documents.totals(counts),
            "cost": documents.totals(costs),
            "c_log_c": sums_between(offsets, c_log_c.take(count * counts.take(word))),
        }
    )


def _fixed(value: pl.Expr) -> pl.Expr:
    return (value * _FIXED_POINT).round().cast(pl.Int64)
