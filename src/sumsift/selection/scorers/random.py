"""The control that every other scorer has to beat."""

from typing import ClassVar

from sumsift.selection.scorer import Corpora, Scorer, ScoreShard


class Random(Scorer):
    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "its samples do not depend on files' names"
    seeded: ClassVar[bool] = True

    def fit(self, corpora: Corpora) -> ScoreShard:
        corpora.stats["unlike_target"] = False  # its top rows say nothing about the pool
        return lambda shard: shard.uniform(f"random {corpora.seed}")
