"""Logistic classifiers of the target against the pool."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import polars as pl
from pydantic import PositiveFloat, PositiveInt

from sumsift.core.parallel import in_parallel
from sumsift.selection.arrays import Indices
from sumsift.selection.scorer import Corpora, Scorer, ScoreShard
from sumsift.selection.shard import Shard, lengths_of, sample_of

if TYPE_CHECKING:
    from sumsift.selection.features import Features

_DECIMALS = 6  # rounding errors differ between shards, and must not part equal pairs


class Classifier(Scorer):
    """The log-odds that a document is the target's, with both sides weighted alike."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "its samples do not depend on files' names"

    sample: PositiveInt = 10_000  # rows of each side to learn from
    penalty: PositiveFloat = 0.02  # on the squared weights; it counts for less as the target grows

    def fit(self, corpora: Corpora) -> ScoreShard:
        from scipy import sparse  # these are slow to import, and other scorers need neither
        from sklearn.linear_model import LogisticRegression

        target, pool = sample_of(corpora.target, self.sample), sample_of(corpora.pool, self.sample)
        blocks = self._features(target, pool)

        def features(shard: Shard) -> sparse.csr_array:
            return sparse.hstack([block(shard) for block in blocks], format="csr")

        def examples(side: Sequence[Shard]) -> tuple[sparse.csr_array, Indices]:
            """With their halves. Sorted by content, since the order shows in the rounding."""
            order = np.argsort(np.concatenate([shard.hashes() for shard in side]))
            rows = sparse.vstack(list(in_parallel(features, side)), dtype=float)
            return rows[order], np.concatenate([_half(shard) for shard in side])[order]

        (positives, _), (negatives, halves) = examples(target), examples(pool)

        def learn(half: int) -> LogisticRegression:
            """Cross-fitting: a model would mark down the pool rows that it was trained on."""
            others = negatives[halves != half] if (halves != half).any() else negatives
            labels = np.repeat([1, 0], [positives.shape[0], others.shape[0]])
            model = LogisticRegression(
                C=labels.mean() / self.penalty, class_weight="balanced", tol=1e-5, max_iter=500
            )
            return model.fit(sparse.vstack([positives, others]), labels)

        models = list(in_parallel(learn, [0, 1]))

        def log_odds(shard: Shard) -> pl.Series:
            rows = features(shard)
            both = [rows @ model.coef_[0] + model.intercept_[0] for model in models]
            return pl.Series(np.choose(_half(shard), both)).round(_DECIMALS)

        return log_odds

    def _features(self, target: Sequence[Shard], pool: Sequence[Shard]) -> list["Features"]:
        from sumsift.selection.features import tf_idf

        return [tf_idf(Shard.documents, [*target, *pool])]


class PairClassifier(Classifier):
    """The default. It sees both texts, and how the summary relates to its document."""

    def _features(self, target: Sequence[Shard], pool: Sequence[Shard]) -> list["Features"]:
        from sumsift.selection import features

        words = super()._features(target, pool)
        if not all(lengths_of(side)["summary_words"].count() for side in (target, pool)):
            return [*words, features.shape(target, features.measures_of_document)]
        summaries = features.tf_idf(Shard.summaries, [*target, *pool])
        return [*words, summaries, features.shape(target, features.measures_of_pair)]


def _half(shard: Shard) -> Indices:
    return (shard.hashes() & 1).astype(np.int64)
