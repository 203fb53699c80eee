"""What a run built, and what failed in it."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from sumsift.report.results import Results
from sumsift.storage.store import Artifact
from sumsift.tasks.graph import Graph


@dataclass(frozen=True)
class RunResult:
    """The tables of a run, as `sumsift.run` returns them."""

    means: pl.DataFrame  # a row for each system and metric
    differences: pl.DataFrame  # the same, against the baseline
    documents: pl.DataFrame = field(repr=False)  # a row for each system, seed and document
    warnings: list[str]
    folder: Path  # which holds the tables as CSV, and the report
    built: list[str] = field(repr=False)  # the stages that were not in the store


@dataclass
class Outcome:
    """What a run has built and published so far."""

    graph: Graph
    folder: Path  # of the results
    artifacts: dict[str, Artifact] = field(default_factory=dict)
    failures: dict[str, BaseException] = field(default_factory=dict)  # both by stage
    results: Results | None = None
    mlflow_experiment: str | None = None  # its id
    promotion: str | None = None  # what was registered and promoted, in words

    @property
    def built(self) -> list[str]:
        return [name for name, artifact in self.artifacts.items() if artifact.built_now]

    def public(self) -> RunResult:
        results = self.results
        assert results
        tables = results.means, results.differences, results.documents
        return RunResult(*tables, list(results.warnings), self.folder, self.built)


class RunFailedError(Exception):
    """Stages failed. `result` has the systems that did not, or is None if none was compared."""

    def __init__(self, outcome: Outcome) -> None:
        (stage, error), *others = outcome.failures.items()
        also = f" Also failed: {', '.join(name for name, _ in others)}." if others else ""
        super().__init__(f"{stage} failed: {error}{also}")
        self.failures, self.folder = outcome.failures, outcome.folder
        self.result = outcome.public() if outcome.results else None
        self.__cause__ = error
