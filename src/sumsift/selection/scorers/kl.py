"""KL(document ‖ target) over words, in nats (Shirai and Wakabayashi)."""

import polars as pl

from sumsift.selection.scorer import Corpora, ScoreShard
from sumsift.selection.scorers.unigrams import UnigramScorer, mean_over_words
from sumsift.selection.shard import Shard


class Kl(UnigramScorer):
    def fit(self, corpora: Corpora) -> ScoreShard:
        log_probabilities = self._log_probabilities(corpora.word_counts)

        def divergences(shard: Shard) -> pl.Series:
            """With c a word's count and n their sum, KL = Σ c (ln c − ln P(w|L)) / n − ln n."""
            term = pl.col("count").log() - pl.col("value")
            found = mean_over_words(shard, log_probabilities(shard)["target"], term)
            return (found["mean"] - found["length"].log()).clip(0)

        return divergences
