"""The interface of a scorer."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from sumsift.components import Component
from sumsift.selection.tokens import Shard

ScoreShard = Callable[[Shard], pl.Series]


@dataclass(frozen=True)
class Corpora:
    """What a scorer may learn from. The target's validation and test rows are never here."""

    target: Sequence[Shard]
    pool: Sequence[Shard]
    word_counts: pl.LazyFrame  # word, target, pool
    seed: int


class Scorer(Component):
    """Says how well each pair of the pool suits the target. Its fields are its settings."""

    built_in: ClassVar[Mapping[str, str]] = {
        "kl": "sumsift.selection.kl:Kl",
        "random": "sumsift.selection.chance:Random",
    }

    lower_is_better: ClassVar[bool] = False

    seeded: ClassVar[bool] = False
    """Whether it uses `corpora.seed`. If so, each seed of an experiment gets its own selection."""

    @abstractmethod
    def fit(self, corpora: Corpora) -> ScoreShard:
        """A function that gives a score for each row of a shard. Null keeps a row out."""
