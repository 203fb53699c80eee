"""What a run of the flow built, and what failed in it."""

from dataclasses import dataclass, field

from sumsift.report.results import Results
from sumsift.storage.store import Artifact


@dataclass
class Outcome:
    artifacts: dict[str, Artifact] = field(default_factory=dict)
    failures: dict[str, BaseException] = field(default_factory=dict)  # both by stage
    tasks: int = 0  # that ran, built or not
    results: Results | None = None
    mlflow_experiment: str | None = None  # its id

    @property
    def built(self) -> list[str]:
        return [name for name, artifact in self.artifacts.items() if artifact.built_now]


class RunFailedError(Exception):
    """Makes Prefect mark the run as failed, and still hands on what was built."""

    def __init__(self, outcome: Outcome) -> None:
        (stage, error), *others = outcome.failures.items()
        also = f" Also failed: {', '.join(name for name, _ in others)}." if others else ""
        super().__init__(f"{stage} failed: {error}{also}")
        self.outcome = outcome
