"""Model-labelled pairs, and their teacher beside the students that learnt from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sumsift.report.wording import counted, metric_name, number


@dataclass(frozen=True)
class Performance:
    system: str
    score: float | None  # in the primary metric
    seconds: float  # for one document


@dataclass(frozen=True)
class Teaching:
    """One entry of `labels`."""

    labels: str
    pairs: int
    shards: Sequence[Path]
    teacher: str
    by: str  # the primary metric
    systems: Sequence[Performance]  # the teacher, its students, and the baseline

    @property
    def file(self) -> str:
        return f"model-labelled/{self.labels}.parquet"

    def in_words(self) -> str:
        figures = "; ".join(
            f"'{each.system}' {number(each.score)} in {each.seconds:.2g} s" for each in self.systems
        )
        return (
            f"'{self.labels}' has {counted(self.pairs, 'model-labelled pair')}, written by "
            f"'{self.teacher}'. {metric_name(self.by)}, and the time for a document: {figures}."
        )
