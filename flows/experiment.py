"""The flow of an experiment. It alone reads the user's files."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from prefect import flow
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from sumsift.core.errors import InputError
from sumsift.experiment.load import load_experiment
from sumsift.flows.context import run_context
from sumsift.flows.executors import open_executors
from sumsift.flows.runner import PrefectRunner
from sumsift.flows.services.deployments import EXPERIMENT
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.experiment_run import run_graph
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome, RunFailedError
from sumsift.tasks.plan import check_experiment
from sumsift.tasks.retries import with_retries
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.traffic import check_endpoints


@dataclass
class LocalRun:
    """Work that a caller in this process gives the flow, in place of an experiment's file."""

    store: Store
    plugins: Path
    work: Callable[[Scheduler, str], Outcome]  # is given the id of the flow run
    cancelled: Event = field(default_factory=Event)
    outcome: Outcome | None = None
    tasks: int = 0  # that the work made


# As a parameter, Prefect would copy it and send it to Dask.
local_run: ContextVar[LocalRun | None] = ContextVar("local_run", default=None)

_THREADS: Any = ThreadPoolTaskRunner(max_workers=32)  # each waits for one run in the gpu pool

log = logging.getLogger(__name__)


def _local_run() -> LocalRun | None:
    """Dask pickles the flow with the globals that it names, and cannot pickle a ContextVar."""
    return local_run.get()


def _run_name() -> str:
    given = Path(flow_run.parameters["experiment"])
    if not given.is_absolute():
        return given.name
    return given.parent.name if given.stem == "experiment" else given.stem


@flow(name=EXPERIMENT.flow, flow_run_name=_run_name, task_runner=_THREADS, persist_result=False)
def run_experiment(experiment: str, rerun: str | None = None, gpu_pool: bool = True) -> None:
    """Build what is missing, and compare the systems. A failure stops only its own system.

    Args:
        experiment: The absolute path of the YAML file, as the cpu pool's workers see it.
        rerun: A stage to build again, with all that follows it.
        gpu_pool: Whether model stages go to the gpu pool, or run in this process.
    """
    run = _local_run() or _run_of_file(Path(experiment).expanduser(), rerun)
    with run_context(run.store.home), open_executors(gpu_pool) as executors:
        runner = PrefectRunner(executors, run.plugins)
        outcome = run.work(Scheduler(run.store, runner, run.cancelled), str(flow_run.id))
        run.outcome, run.tasks = outcome, runner.tasks
        log.debug("Built %s of %s stages.", len(outcome.built), len(outcome.graph.stages))
    if outcome.failures:
        raise RunFailedError(outcome)


def _run_of_file(file: Path, rerun: str | None) -> LocalRun:
    """On a worker, where no caller has read the file and checked it."""
    if not file.is_absolute():
        raise InputError(f"a worker cannot find '{file}'. Give its absolute path.")

    def work(scheduler: Scheduler, run_id: str) -> Outcome:
        graph = with_retries(lambda: Graph(load_experiment(file)))
        with_retries(lambda: check_experiment(graph, scheduler.store))
        with_retries(lambda: check_endpoints(graph, scheduler.store))
        return run_graph(graph, scheduler, rerun, run_id)

    return LocalRun(Store(home(beside=file.parent)), file.parent, work)
