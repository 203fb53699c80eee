"""`run`, `rerun` and `demo`: the checks before the flow, and the report after it."""

import traceback
from pathlib import Path

from sumsift.cli.display import complain, say, show
from sumsift.errors import InputError
from sumsift.experiment.load import load_experiment
from sumsift.flows.launch import launch
from sumsift.report import terminal
from sumsift.storage.files import write_atomically
from sumsift.storage.locations import home, results_folder
from sumsift.storage.store import Store
from sumsift.tasks.graph import COMPARE, Graph
from sumsift.tasks.outcome import Outcome
from sumsift.tasks.plan import with_dependants
from sumsift.tasks.preflight import check_experiment
from sumsift.tasks.results import gather


def run_and_report(experiment: Path, rerun: str | None) -> int:
    """The exit status: 2 if only the user's mistakes failed, 1 if anything else did."""
    graph = Graph(load_experiment(experiment))
    if rerun is not None:
        with_dependants(graph.stages, rerun)
    check_experiment(graph, Store(home()))
    outcome = launch(experiment, graph.experiment.name, home(), rerun)

    folder = results_folder(home(), graph.experiment.name)
    if COMPARE in outcome.artifacts:
        results = gather(graph, outcome.artifacts)
        results.write(folder)
        for block in terminal.render(results):
            show(block, terminal.WIDTH)
            say("")
        say(f"Built {len(outcome.built)} of {len(graph.stages)} stages. Results: {folder}")
        say("`sumsift ui` shows the runs in MLflow and Prefect.")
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
    return 2 if outcome.failures else 0
