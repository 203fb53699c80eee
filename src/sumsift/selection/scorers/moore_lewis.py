"""A document's cross-entropy under the target, less that under the pool (Moore and Lewis)."""

import polars as pl

from sumsift.selection.scorer import Corpora, ScoreShard
from sumsift.selection.scorers.unigrams import UnigramScorer, cross_entropies
from sumsift.selection.shard import Shard


class MooreLewis(UnigramScorer):
    def fit(self, corpora: Corpora) -> ScoreShard:
        log_probabilities = self._log_probabilities(corpora.word_counts)

        def differences(shard: Shard) -> pl.Series:
            logs = log_probabilities(shard)
            return cross_entropies(shard, logs["target"] - logs["pool"])["cross_entropy"]

        return differences
