"""The flow of an experiment. It alone reads the user's files."""

import logging
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from sumsift.errors import InputError
from sumsift.experiment.load import load_experiment
from sumsift.flows.context import run_context
from sumsift.flows.executors import open_executors
from sumsift.flows.scheduler import Scheduler
from sumsift.flows.services.deployments import EXPERIMENT
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import RunFailedError
from sumsift.tasks.plan import check_experiment
from sumsift.tasks.retries import with_retries
from sumsift.tasks.traffic import check_endpoints

# Set by a caller in this process. As a parameter, Prefect would copy it and send it to Dask.
local_scheduler: ContextVar[Scheduler | None] = ContextVar("local_scheduler", default=None)

_THREADS: Any = ThreadPoolTaskRunner(max_workers=32)  # each waits for one run in the gpu pool

log = logging.getLogger(__name__)


def _local_scheduler() -> Scheduler | None:
    """Dask pickles the flow with the globals that it names, and cannot pickle a ContextVar."""
    return local_scheduler.get()


def _run_name() -> str:
    given = Path(flow_run.parameters["experiment"])
    return given.stem if given.is_absolute() else given.name


@flow(name=EXPERIMENT.flow, flow_run_name=_run_name, task_runner=_THREADS, persist_result=False)
def run_experiment(experiment: str, rerun: str | None = None, gpu_pool: bool = True) -> None:
    """Build what is missing, and compare the systems. A failure stops only its own system.

    Args:
        experiment: The absolute path of the YAML file, as the cpu pool's workers see it.
        rerun: A stage to build again, with all that follows it.
        gpu_pool: Whether model stages go to the gpu pool, or run in this process.
    """
    scheduler, file = _local_scheduler(), Path(experiment).expanduser()
    if not (scheduler or file.is_absolute()):
        raise InputError(f"a worker cannot find '{experiment}'. Give its absolute path.")
    store = scheduler.store if scheduler else Store(home(beside=file.parent))
    with run_context(store.home), open_executors(gpu_pool) as executors:
        if not scheduler:
            graph = with_retries(lambda: Graph(load_experiment(file)))
            with_retries(lambda: check_experiment(graph, store))
            with_retries(lambda: check_endpoints(graph, store))
            scheduler = Scheduler(graph, store, file.parent)
        outcome = scheduler.run(executors, rerun, str(flow_run.id))
        log.debug("Built %s of %s stages.", len(outcome.built), len(outcome.graph.stages))
    if outcome.failures:
        raise RunFailedError(outcome)
