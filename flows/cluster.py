"""Handing the stages that work on one file to Dask."""

import logging
import os
from contextlib import ExitStack
from typing import Any, Self

from prefect import State
from prefect.futures import PrefectFuture

from sumsift.background import repeated
from sumsift.errors import InputError, UnavailableError, needs_extra
from sumsift.flows.scheduler import named
from sumsift.flows.services.servers import HOST
from sumsift.tasks.prefect_tasks import build_request
from sumsift.tasks.request import StageRequest
from sumsift.tasks.stage import Stage

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120  # a cluster that scales on demand needs a while
_CHECK_SECONDS = 60

log = logging.getLogger(__name__)


def dask_setting() -> int | str | None:
    """A number of local processes, or the address of a scheduler."""
    given = os.environ.get("SUMSIFT_DASK", "").strip()
    if not given or "://" in given:
        return given or None
    if not given.isdecimal():
        raise InputError("SUMSIFT_DASK is a number of processes, or an address: tcp://HOST:8786.")
    return int(given) or None


class DaskExecutor:
    """It starts or reaches the cluster only when there is work for it."""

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
        self._fault: Exception | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._stack:
            self._stack.close()

    def takes(self, stage: Stage) -> bool:
        """Other machines have none of the user's files."""
        return stage.action.placement == "dask" and (self._is_local or not stage.action.files())

    def submit(self, order: StageRequest, after: list[State[Any]]) -> PrefectFuture[None]:
        self._connect()
        task = named(build_request, order.name)
        future: PrefectFuture[None] = self._runner.submit(task, {"order": order}, after)
        return future

    def _connect(self) -> None:
        if not self._stack:
            self._stack = ExitStack()
            try:
                self._stack.enter_context(self._runner)
                self._runner.client.wait_for_workers(1, timeout=_WORKER_SECONDS)
                self._stack.enter_context(repeated(self._check, _CHECK_SECONDS, despite=OSError))
            except (OSError, ValueError):
                self._fault = UnavailableError(
                    "the cluster at SUMSIFT_DASK gave no answer, or has no worker. "
                    "Check the address and its scheduler, or unset it."
                )
        if self._fault:
            raise self._fault

    def _check(self) -> None:
        if not self._runner.client.nthreads():
            log.warning("The cluster at SUMSIFT_DASK has no worker. Its stages wait for one.")


def _local_cluster(processes: int) -> dict[str, Any]:
    threads = max(1, (os.cpu_count() or 1) // processes)
    return {
        "n_workers": processes,
        "threads_per_worker": 1,
        "env": {"POLARS_MAX_THREADS": str(threads)},
        "memory_limit": 0,  # stages bound their own memory, and Dask would kill one for its buffers
        "host": HOST,
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": f"{HOST}:0"},
        "silence_logs": logging.CRITICAL,
    }
