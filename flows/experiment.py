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
from sumsift.flows.attendance import attended, is_on_a_worker
from sumsift.flows.cluster import DaskCrew, dask_setting
from sumsift.flows.deployments import EXPERIMENT, lack_of_workers
from sumsift.flows.gpu_pool import GpuCrew
from sumsift.flows.settings import GPU
from sumsift.flows.walk import Crew, Walk
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome, RunFailedError
from sumsift.tasks.plan import remember, with_dependants
from sumsift.tasks.preflight import check_experiment
from sumsift.tasks.retries import patiently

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
        crews: list[Crew] = []
        if gpu_pool:
            crews.append(stack.enter_context(GpuCrew()))
            if lack := lack_of_workers(GPU):
                log.warning("Model stages will fail: %s", lack)
        if setting := dask_setting():
            crews.append(stack.enter_context(DaskCrew(setting)))
        graph = patiently(lambda: Graph(load_experiment(file)))
        if is_on_a_worker():  # a command has done this before it started any server
            patiently(lambda: check_experiment(graph, store))

        # Marked with this run's id, so that Retry does not redo what the first attempt rebuilt.
        forced = with_dependants(graph.stages, rerun) if rerun else set()
        walk = Walk(graph, store, file.parent, dict.fromkeys(forced, str(flow_run.id)), crews)
        walk.build_all()
        patiently(lambda: remember(graph, walk.outcome.artifacts, store))
        walk.publish()
        log.debug("Built %s of %s stages.", len(walk.outcome.built), len(graph.stages))
    if walk.outcome.failures:
        raise RunFailedError(walk.outcome)
    return walk.outcome
