"""Importance weights over hashed words and word pairs (DSIR: Xie et al.)."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from sumsift.core.parallel import over_shards
from sumsift.selection.arrays import Indices, sums_between
from sumsift.selection.scorer import Corpora, Scorer, ScoreShard
from sumsift.selection.shard import Shard
from sumsift.selection.texts import Texts

_FLOOR = 1e-8  # added to each bucket's probability, as the authors do


class Dsir(Scorer):
    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "its samples do not depend on files' names"

    buckets: int = Field(10_000, ge=1, le=2**24)
    resample: bool = False  # sample rows in proportion to their weights, instead of the top ones

    @property
    def seeded(self) -> bool:
        return self.resample

    def fit(self, corpora: Corpora) -> ScoreShard:
        log_ratios = np.append(self._log_shares(corpora.target) - self._log_shares(corpora.pool), 0)

        def weigh(texts: Texts) -> pl.Series:
            of_words = log_ratios.take(self._buckets(texts)).sum(axis=0)
            return pl.Series(sums_between(texts.offsets, of_words))

        def log_weights(shard: Shard) -> pl.Series:
            weights = pl.concat(weigh(block) for _, block in shard.documents().blocks())
            if not self.resample:
                return weights
            # The top rows after adding Gumbel noise are a sample without replacement.
            noise = shard.uniform(f"dsir {corpora.seed}")
            return weights - (-noise.log()).log()

        return log_weights

    def _log_shares(self, shards: Sequence[Shard]) -> NDArray[np.float64]:
        def count(shard: Shard) -> Indices:
            buckets = (self._buckets(block).ravel() for _, block in shard.documents().blocks())
            counts = [np.bincount(each, minlength=self.buckets + 1) for each in buckets]
            return np.asarray(np.sum(counts, 0))

        counts = sum(over_shards(count, shards), np.zeros(self.buckets + 1))[:-1]
        return np.asarray(np.log(counts / max(1, counts.sum()) + _FLOOR))

    def _buckets(self, texts: Texts) -> Indices:
        """2 × places: of the word, and of the pair. A last word's pair is past the last bucket."""
        hashes = np.stack([texts.ngrams(1), texts.ngrams(2)])
        buckets: Indices = ((hashes >> 32) * np.uint64(self.buckets) >> 32).view(np.int64)
        buckets[hashes == 0] = self.buckets
        return buckets
