"""`run`, `rerun` and `demo`: the checks before the flow, and the report after it."""

import traceback
from pathlib import Path

from sumsift.cli.display import complain, say, show
from sumsift.cli.links import comparison_link
from sumsift.errors import InputError, UnavailableError
from sumsift.experiment.load import load_experiment
from sumsift.flows.launch import launch
from sumsift.flows.services import daemon
from sumsift.report import terminal
from sumsift.storage.files import write_atomically
from sumsift.storage.locations import REPORT, home, results_folder
from sumsift.storage.mlflow.tracking import Tracker
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome
from sumsift.tasks.plan import with_dependants
from sumsift.tasks.preflight import check_experiment


def run_and_report(experiment: Path, rerun: str | None, gpu_pool: bool) -> int:
    """The exit status: 2 if only the user's mistakes failed, 1 if anything else did."""
    graph, store = Graph(load_experiment(experiment)), Store(home())
    name = graph.experiment.name
    if rerun is not None:
        with_dependants(graph.stages, rerun)
    check_experiment(graph, store)
    Tracker(store, name).open()
    outcome = launch(experiment, store.home, rerun, gpu_pool)

    folder = results_folder(store.home, name)
    if outcome.results:
        for block in terminal.render(outcome.results):
            show(block, terminal.WIDTH)
            say("")
        say(f"Built {len(outcome.built)} of {len(graph.stages)} stages. Results: {folder}")
        say(f"Report: {folder / REPORT}")
    if outcome.mlflow_experiment:
        up = daemon.running(store.home)
        link = comparison_link(outcome.mlflow_experiment, store.home, up.mlflow if up else None)
        say(f"Compare in MLflow: {link or f'sumsift ui {name}'}")
    return _report_failures(outcome, folder / "failures.log")


def _report_failures(outcome: Outcome, log: Path) -> int:
    by_message: dict[str, list[str]] = {}
    tracebacks = []
    for stage, error in outcome.failures.items():
        message = str(error)
        if not isinstance(error, InputError):
            tracebacks += [f"{stage}\n", *traceback.format_exception(error), "\n"]
            message = f"{type(error).__name__}: {error}. The traceback is in {log}."
        by_message.setdefault(message, []).append(stage)
    for message, stages in by_message.items():
        complain(f"{', '.join(stages)} failed: {message}")
    log.unlink(missing_ok=True)
    if tracebacks:
        write_atomically(log, "".join(tracebacks))
        return 1
    if any(isinstance(error, UnavailableError) for error in outcome.failures.values()):
        return 1
    return 2 if outcome.failures else 0
