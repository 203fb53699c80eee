"""What a task tells Prefect. Its logs and artifacts hold no text of the corpora."""

import re
from collections.abc import Callable, Mapping, Sequence

from prefect import get_run_logger
from prefect.artifacts import create_table_artifact

from sumsift.core import progress
from sumsift.report.headline import headline
from sumsift.report.results import Results
from sumsift.report.systems import about_system
from sumsift.report.wording import listed
from sumsift.storage.store import Artifact


def logged(inputs: Mapping[str, Sequence[str]], build: Callable[[], Artifact]) -> Artifact:
    """Log a stage's inputs by name, its progress and its result."""
    log = get_run_logger()
    if named := [f"{role}: {listed(names)}" for role, names in inputs.items() if names]:
        log.info("Inputs. %s.", "; ".join(named))
    with progress.also_shown_by(progress.as_lines(log.info)):
        artifact = build()
    stats = artifact.stats | (
        means if isinstance(means := artifact.stats.get("means"), dict) else {}
    )
    figures = [f"{name} {it:,.6g}" for name, it in stats.items() if type(it) in (int, float)]
    how = f"Built in {artifact.manifest.seconds:.1f} s" if artifact.built_now else "Already built"
    details = f": {', '.join(figures)}" if figures else ""
    log.info("%s, as %s%s.", how, artifact.key[:12], details)
    return artifact


def attach_results(results: Results) -> None:
    """The table of verdicts, as an artifact of the run. Prefect lists those of one key together."""
    rows = [
        {"system": system, "is": about_system(system, results), **results.cells(system)}
        for system in results.ranked
    ]
    name = re.sub("[^a-z0-9]+", "-", results.experiment.name.lower())
    create_table_artifact(rows, f"results-{name}".rstrip("-"), str(headline(results)))
