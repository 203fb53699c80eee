"""The interface of a scorer."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from sumsift.core.components import Component
from sumsift.selection.shard import Shard

ScoreShard = Callable[[Shard], pl.Series]


@dataclass(frozen=True)
class Corpora:
    """What a scorer may learn from. The target's validation and test rows are never here."""

    target: Sequence[Shard]
    pool: Sequence[Shard]
    seed: int
    word_counts: Path | None = None  # the folder of the distribution, if the scorer asks for it
    options: Mapping[str, Any] = field(default_factory=dict)  # what `prepare_options` gave
    stats: dict[str, Any] = field(default_factory=dict)  # which `fit` may add to


class Scorer(Component):
    """Says how well each pair of the pool suits the target. Its fields are its settings."""

    built_in: ClassVar[Mapping[str, str]] = {
        "classifier": "sumsift.selection.scorers.classifier:Classifier",
        "dsir": "sumsift.selection.scorers.dsir:Dsir",
        "embedding": "sumsift.selection.scorers.classifier:FormerEmbedding",
        "kl": "sumsift.selection.scorers.kl:Kl",
        "moore_lewis": "sumsift.selection.scorers.kl:MooreLewis",
        "pair": "sumsift.selection.scorers.classifier:PairClassifier",
        "random": "sumsift.selection.scorers.random:Random",
    }

    lower_is_better: ClassVar[bool] = False
    runs_a_model: ClassVar[bool] = False  # if so, its stages may run in the gpu pool
    counts_words: ClassVar[bool] = False  # if so, it gets `corpora.word_counts`
    fit_only: ClassVar[tuple[str, ...]] = ()  # settings that `prepare` does not read

    @property
    def seeded(self) -> bool:
        """Whether it uses `corpora.seed`. If so, each seed gets a selection of its own."""
        return False

    def prepare_options(self, target: Sequence[Shard], pool: Sequence[Shard]) -> dict[str, Any]:
        """Optional arguments for `prepare`, as JSON. When they change, every file is prepared."""
        raise NotImplementedError

    def prepare(self, shard: Shard, **options: Any) -> pl.DataFrame:
        """Optional work that is stored for each file. `shard.prepared()` gives it back in `fit`."""
        raise NotImplementedError

    @abstractmethod
    def fit(self, corpora: Corpora) -> ScoreShard:
        """A function that gives a score for each row of a shard. Null keeps a row out.

        It is called from several threads at once.
        """
