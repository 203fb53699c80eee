"""The flow of an experiment. It alone reads the user's files."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from sumsift.errors import InputError
from sumsift.experiment.load import load_experiment
from sumsift.flows.cluster import DaskExecutor, dask_setting
from sumsift.flows.context import attended, is_on_a_worker
from sumsift.flows.gpu_pool import GpuPoolExecutor
from sumsift.flows.scheduler import Executor, Scheduler
from sumsift.flows.services.deployments import EXPERIMENT, lack_of_workers
from sumsift.flows.settings import GPU
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome, RunFailedError
from sumsift.tasks.plan import remember, with_dependants
from sumsift.tasks.preflight import check_experiment
from sumsift.tasks.retries import with_retries

_THREADS: Any = ThreadPoolTaskRunner(max_workers=32)  # each waits for one run in the gpu pool

log = logging.getLogger(__name__)


def _run_name() -> str:
    return Path(flow_run.parameters["experiment"]).stem


@flow(name=EXPERIMENT.flow, flow_run_name=_run_name, task_runner=_THREADS, persist_result=False)
def run_experiment(experiment: str, rerun: str | None = None, gpu_pool: bool = True) -> Outcome:
    """Build what is missing, and compare the systems. A failure stops only its own system.

    Args:
        experiment: The absolute path of the YAML file, as the cpu pool's workers see it.
        rerun: A stage to build again, with all that follows it.
        gpu_pool: Whether model stages go to the gpu pool, or run in this process.
    """
    if not (file := Path(experiment).expanduser()).is_absolute():
        raise InputError(f"a worker cannot find '{experiment}'. Give its absolute path.")
    store = Store(home(beside=file.parent))
    with attended(store.home), ExitStack() as stack:
        executors: list[Executor] = []
        if gpu_pool:
            executors.append(stack.enter_context(GpuPoolExecutor()))
            if lack := lack_of_workers(GPU):
                log.warning("Model stages will fail: %s", lack)
        if setting := dask_setting():
            executors.append(stack.enter_context(DaskExecutor(setting)))
        graph = with_retries(lambda: Graph(load_experiment(file)))
        if is_on_a_worker():  # a command has done this before it started any server
            with_retries(lambda: check_experiment(graph, store))

        # Marked with this run's id, so that Retry does not redo what the first attempt rebuilt.
        forced = with_dependants(graph.stages, rerun) if rerun else set()
        scheduler = Scheduler(
            graph, store, file.parent, dict.fromkeys(forced, str(flow_run.id)), executors
        )
        scheduler.build_all()
        with_retries(lambda: remember(graph, scheduler.outcome.artifacts, store))
        scheduler.publish()
        log.debug("Built %s of %s stages.", len(scheduler.outcome.built), len(graph.stages))
    if scheduler.outcome.failures:
        raise RunFailedError(scheduler.outcome)
    return scheduler.outcome
