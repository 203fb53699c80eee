"""The executors: the gpu work pool for model stages, and Dask for the stages of one file."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event
from typing import Any, cast

from prefect import State, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import FlowRun
from prefect.deployments import run_deployment
from prefect.futures import PrefectFuture
from prefect.states import Cancelling, Crashed
from prefect.utilities.annotations import quote

from sumsift.core.errors import InputError, UnavailableError, needs_extra
from sumsift.core.parallel import repeated
from sumsift.flows.runner import Executor, named
from sumsift.flows.services import GPU
from sumsift.flows.services.connection import CONSOLE_LEVEL, console_level
from sumsift.flows.services.deployments import (
    STAGE,
    lack_of_workers,
    require_deployment,
    require_workers,
)
from sumsift.flows.services.servers import HOST
from sumsift.tasks.prefect_tasks import build_request
from sumsift.tasks.request import StageRequest
from sumsift.tasks.retries import with_retries
from sumsift.tasks.stage import Stage

REFUSED = "Refused"  # the state of a child that failed by a user's mistake
_POLL_SECONDS, _STUCK_SECONDS = 2, 300
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120  # a cluster that scales on demand needs a while
_CHECK_SECONDS = 60

log = logging.getLogger(__name__)


@contextmanager
def open_executors(gpu_pool: bool) -> Iterator[list[Executor]]:
    executors: list[Executor] = []
    with ExitStack() as stack:
        if gpu_pool:
            executors.append(stack.enter_context(closing(GpuPoolExecutor())))
            if lack := lack_of_workers(GPU):
                log.warning("Model stages will fail: %s", lack)
        if setting := _dask_setting():
            executors.append(stack.enter_context(closing(DaskExecutor(setting))))
        yield executors


class ChildFailedError(Exception):
    """A child run failed, after its own retries."""


class GpuPoolExecutor:
    """Builds each stage as a child run. Closing it cancels those that have not ended."""

    def __init__(self) -> None:
        self._closed = Event()

    def close(self) -> None:
        self._closed.set()

    def takes(self, stage: Stage) -> bool:
        return stage.action.placement == GPU

    def submit(self, request: StageRequest, after: list[State[Any]]) -> PrefectFuture[None]:
        future: PrefectFuture[None] = named(run_in_gpu_pool, request.name).submit(
            quote(request), quote(self._closed), wait_for=after
        )
        return future


@task(cache_policy=NO_CACHE, persist_result=False)
def run_in_gpu_pool(request: StageRequest, closed: Event) -> None:
    # Prefect's own pauses between retries would delay Ctrl-C.
    with_retries(lambda: _run_child(request, closed), closed.wait)


def _run_child(request: StageRequest, closed: Event) -> None:
    if closed.is_set():
        raise ChildFailedError("the run has ended.")
    require_deployment(STAGE)
    require_workers(GPU)
    parameters = {"request": request.model_dump(mode="json")}
    started = run_deployment(
        STAGE.path, parameters=parameters, flow_run_name=request.name, timeout=0
    )
    state = _wait(cast(FlowRun, started), closed)
    if state.is_crashed():
        raise UnavailableError(f"its process in the '{GPU}' pool died. {state.message}")
    if state.name == REFUSED:
        raise InputError(state.message)
    if not state.is_completed():
        said = state.message or ""
        raise ChildFailedError(f"its run in the '{GPU}' pool is {state.name}. {said}")


def _wait(child: FlowRun, closed: Event) -> State[Any]:
    with get_client(sync_client=True) as client:
        last_heard = time.monotonic()
        try:
            while not closed.wait(_POLL_SECONDS):
                state = with_retries(lambda: client.read_flow_run(child.id), closed.wait).state
                if state and state.is_final():
                    return state
                if state and state.is_scheduled():
                    require_workers(GPU)  # the last one may have gone since
                if state and not (state.is_pending() or state.is_cancelling()):
                    last_heard = time.monotonic()
                elif time.monotonic() - last_heard > _STUCK_SECONDS:  # these have no heartbeat
                    message = "Its worker took it, and went silent."
                    client.set_flow_run_state(child.id, Crashed(message=message), force=True)
            raise ChildFailedError("the run has ended.")
        except Exception:
            client.set_flow_run_state(child.id, Cancelling(message="Its parent has stopped."))
            raise


def _dask_setting() -> int | str | None:
    """A number of local processes, or the address of a scheduler."""
    given = os.environ.get("SUMSIFT_DASK", "").strip()
    if not given or "://" in given:
        return given or None
    if not given.isdecimal():
        raise InputError("SUMSIFT_DASK is a number of processes, or an address: tcp://HOST:8786.")
    return int(given) or None


class DaskExecutor:
    """Builds stages on a Dask cluster, which it starts or reaches only when there is work."""

    def __init__(self, setting: int | str) -> None:
        with needs_extra("dask", "SUMSIFT_DASK"):
            from prefect_dask.task_runners import DaskTaskRunner

        self._is_local = isinstance(setting, int)
        self._runner: Any = (
            DaskTaskRunner(cluster_kwargs=_local_cluster(setting))
            if isinstance(setting, int)
            else DaskTaskRunner(address=setting, client_kwargs={"timeout": _CONNECT_SECONDS})
        )
        self._stack: ExitStack | None = None
        self._error: Exception | None = None

    def close(self) -> None:
        if self._stack:
            self._stack.close()

    def takes(self, stage: Stage) -> bool:
        """Other machines have none of the user's files."""
        return stage.action.placement == "dask" and (self._is_local or not stage.action.files())

    def submit(self, request: StageRequest, after: list[State[Any]]) -> PrefectFuture[None]:
        self._connect()
        task = named(build_request, request.name)
        future: PrefectFuture[None] = self._runner.submit(task, {"request": request}, after)
        return future

    def _connect(self) -> None:
        import dask.config

        if not self._stack:
            self._stack = ExitStack()
            # Dask would set OMP_NUM_THREADS=1 in this process too, where models are trained.
            self._stack.enter_context(dask.config.set({"distributed.nanny.pre-spawn-environ": {}}))
            try:
                self._stack.enter_context(self._runner)
                self._runner.client.wait_for_workers(1, timeout=_WORKER_SECONDS)
                self._stack.enter_context(repeated(self._check, _CHECK_SECONDS, despite=OSError))
            except (OSError, ValueError):
                self._error = UnavailableError(
                    "the cluster at SUMSIFT_DASK gave no answer, or has no worker. "
                    "Check the address and its scheduler, or unset it."
                )
        if self._error:
            raise self._error

    def _check(self) -> None:
        if not self._runner.client.nthreads():
            log.warning("The cluster at SUMSIFT_DASK has no worker. Its stages wait for one.")


def _local_cluster(processes: int) -> dict[str, Any]:
    threads = max(1, (os.cpu_count() or 1) // processes)
    return {
        "n_workers": processes,
        "threads_per_worker": 1,
        "env": dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS"], str(threads))
        | {CONSOLE_LEVEL: console_level()},
        "memory_limit": 0,  # stages bound their own memory, and Dask would kill one for its buffers
        "host": HOST,
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": f"{HOST}:0"},
        "silence_logs": logging.CRITICAL,
    }
