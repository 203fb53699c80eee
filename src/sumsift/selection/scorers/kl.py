"""KL(document ‖ target) over words, in nats (Shirai and Wakabayashi)."""

import polars as pl

from sumsift.selection.scorer import Corpora, ScoreShard
from sumsift.selection.scorers.unigrams import UnigramScorer, cross_entropies
from sumsift.selection.shard import Shard


class Kl(UnigramScorer):
    def fit(self, corpora: Corpora) -> ScoreShard:
        log_probabilities = self._log_probabilities(corpora.word_counts)

        def divergences(shard: Shard) -> pl.Series:
            found = cross_entropies(shard, log_probabilities(shard)["target"])
            return (found["cross_entropy"] - found["entropy"]).clip(0)

        return divergences
