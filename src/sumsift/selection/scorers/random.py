"""The control that every other scorer has to beat."""

from typing import ClassVar

from sumsift.corpus.splits import identities, uniform
from sumsift.selection.scorer import Corpora, Scorer, ScoreShard


class Random(Scorer):
    seeded: ClassVar[bool] = True

    def fit(self, corpora: Corpora) -> ScoreShard:
        return lambda shard: uniform(identities(shard.lengths()), f"random {corpora.seed}")
