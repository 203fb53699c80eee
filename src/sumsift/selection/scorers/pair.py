"""The default: a classifier that sees both texts, and how the summary relates to its document."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sumsift.selection.scorers.classifier import Classifier
from sumsift.selection.shard import Shard, lengths_of

if TYPE_CHECKING:
    from sumsift.selection.scorers.features import Features


class Pair(Classifier):
    def _features(self, target: Sequence[Shard], pool: Sequence[Shard]) -> list["Features"]:
        from sumsift.selection.scorers import features

        words = super()._features(target, pool)
        if not all(lengths_of(side)["summary_words"].count() for side in (target, pool)):
            return [*words, features.shape(target, features.measures_of_document)]
        summaries = features.tf_idf(Shard.summaries, [*target, *pool])
        return [*words, summaries, features.shape(target, features.measures_of_pair)]
