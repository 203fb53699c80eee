"""Logistic classifiers of the target against the pool."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt, model_validator

from sumsift.core.parallel import in_parallel
from sumsift.selection.arrays import Indices
from sumsift.selection.scorer import Corpora, Scorer, ScoreShard
from sumsift.selection.shard import Shard, lengths_of, sample_of

if TYPE_CHECKING:  # SciPy and scikit-learn are slow to import, and other scorers need neither
    from scipy.sparse import csr_array

    from sumsift.selection.features import Features

Floats = NDArray[np.float64]

_DECIMALS = 6  # rounding errors differ between shards, and must not part equal pairs
_COPYING_WEIGHT = 4  # chosen on the validation splits of three targets


class Classifier(Scorer):
    """The log-odds that a document is the target's, with both sides weighted alike."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "its samples do not depend on files' names"

    sample: PositiveInt = 10_000  # rows of each side to learn from
    penalty: PositiveFloat = 0.02  # on the squared weights; it counts for less as the target grows

    def fit(self, corpora: Corpora) -> ScoreShard:
        from sumsift.selection.features import tf_idf

        target, pool = sample_of(corpora.target, self.sample), sample_of(corpora.pool, self.sample)
        words = tf_idf(Shard.documents, [*target, *pool])
        log_odds = self._regression(words, target, pool)
        return lambda shard: pl.Series(log_odds(shard, words(shard)))

    def _regression(
        self, features: "Features", target: Sequence[Shard], pool: Sequence[Shard]
    ) -> Callable[[Shard, "csr_array"], Floats]:
        """What gives the log-odds of a shard's rows, from their features."""
        from scipy import sparse
        from sklearn.linear_model import LogisticRegression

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

        def log_odds(shard: Shard, rows: sparse.csr_array) -> Floats:
            both = [rows @ model.coef_[0] + model.intercept_[0] for model in models]
            return np.asarray(np.choose(_half(shard), both)).round(_DECIMALS)

        return log_odds


class PairClassifier(Classifier):
    """The default. It sees both texts, and how the summary relates to its document."""

    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "of rows unlike the target, it prefers those that teach copying"

    def fit(self, corpora: Corpora) -> ScoreShard:
        from scipy import sparse

        from sumsift.selection import features

        target, pool = sample_of(corpora.target, self.sample), sample_of(corpora.pool, self.sample)
        has_pairs = all(lengths_of(side)["summary_words"].count() for side in (target, pool))
        texts = [Shard.documents, Shard.summaries] if has_pairs else [Shard.documents]
        measure = features.measures_of_pair if has_pairs else features.measures_of_document
        words = [features.tf_idf(text, [*target, *pool]) for text in texts]
        shape = features.shape(pl.concat(in_parallel(measure, target)))
        usual = np.mean(lengths_of(target)["summary_words"].fill_null(0).to_numpy())

        def joined(shard: Shard, measures: pl.DataFrame) -> sparse.csr_array:
            return sparse.hstack([*(each(shard) for each in words), shape(measures)], format="csr")

        log_odds = self._regression(lambda shard: joined(shard, measure(shard)), target, pool)

        def score(shard: Shard) -> pl.Series:
            measures = measure(shard)
            odds = log_odds(shard, joined(shard, measures))
            return pl.Series(_favouring_copies(odds, measures, usual) if has_pairs else odds)

        return score


class FormerEmbedding(PairClassifier):
    """What `embedding` means in an experiment file of 0.1. Its stored runs need the name."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        return {}  # its settings were those of a sentence encoder

    def fit(self, corpora: Corpora) -> ScoreShard:
        corpora.stats["removed_scorer"] = self.kind
        return super().fit(corpora)


def _favouring_copies(log_odds: Floats, measures: pl.DataFrame, usual_words: float) -> Floats:
    """Lowers the rows that are not of the target's kind, the more the less their summaries copy.

    What carries over from another kind of text is how to take words from a document. The rows that
    only look most like the target often teach inventing them.
    """
    words = np.expm1(measures["summary"].to_numpy()).clip(max=usual_words)
    share = (0.5 + words * measures["copied_2"].to_numpy()) / (0.5 + usual_words)
    lowered = (log_odds + _COPYING_WEIGHT * np.log(share)).round(_DECIMALS)
    return np.where(log_odds > 0, log_odds, lowered)


def _half(shard: Shard) -> Indices:
    return (shard.hashes() & 1).astype(np.int64)
