"""Running the flow in the caller's own process."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import State, get_client
from prefect.client.schemas import FlowRun
from prefect.flow_engine import run_flow
from prefect.states import Cancelled, Pending

from sumsift.core.errors import UnavailableError
from sumsift.core.parallel import repeated
from sumsift.flows.experiment import LocalRun, local_run, run_experiment
from sumsift.flows.services import GPU
from sumsift.flows.services.connection import connected
from sumsift.flows.services.deployments import EXPERIMENT, id_of, require_workers
from sumsift.flows.services.liveness import mark_killed_runs, watch_heartbeats
from sumsift.tasks.outcome import Outcome, RunFailedError

_RECORDING_SECONDS, _WATCH_SECONDS = 20, 2

log = logging.getLogger(__name__)


def launch(
    run: LocalRun, experiment: Path | str, rerun: str | None = None, gpu_pool: bool = False
) -> Outcome:
    """Do the work in a flow run. `experiment` is its file or, if it has none, its name."""
    parameters = {"experiment": str(experiment), "rerun": rerun}
    token = local_run.set(run)
    try:
        with connected(run.store.home, may_start=not gpu_pool) as is_temporary:
            if gpu_pool:
                require_workers(GPU)
            if not is_temporary:
                watch_heartbeats()
            mark_killed_runs(run.store.home)
            created = _create_run(parameters, may_retry=isinstance(experiment, Path))
            ended = _run_here(created, parameters | {"gpu_pool": gpu_pool}, run.cancelled)
            if not (ended.is_completed() or isinstance(error := _error_of(ended), RunFailedError)):
                raise error
            if is_temporary:
                _wait_until_recorded(created.id, run.tasks)
    except httpx.TransportError:
        raise UnavailableError(
            "Prefect's server stopped answering. What was built is kept: run the command again."
        ) from None
    finally:
        local_run.reset(token)
    assert run.outcome
    return run.outcome


def _create_run(parameters: dict[str, Any], may_retry: bool) -> FlowRun:
    """Only a run of the deployment has Retry, for which a worker reads the experiment's file."""
    with get_client(sync_client=True) as client:
        if may_retry and (deployment := id_of(EXPERIMENT)):
            return client.create_flow_run_from_deployment(
                deployment, parameters=parameters, state=Pending()
            )
        return client.create_flow_run(run_experiment, parameters=parameters, state=Pending())


def _run_here(run: FlowRun, parameters: dict[str, Any], cancelled: threading.Event) -> State[Any]:
    """The flow's final state. Cancelling it in Prefect acts as Ctrl-C does."""
    with _interruptible() as gets_signals, get_client(sync_client=True) as client:

        def stop_if_cancelled() -> None:
            state = client.read_flow_run(run.id).state
            if state and (state.is_cancelling() or state.is_cancelled()) and not cancelled.is_set():
                cancelled.set()
                log.warning("The run was cancelled in Prefect.")
                # Without the signal, the scheduler stops after its current stage.
                if gets_signals and sys.platform != "win32":  # where it would end the process
                    os.kill(os.getpid(), signal.SIGINT)

        try:
            with repeated(stop_if_cancelled, _WATCH_SECONDS, despite=httpx.HTTPError):
                return cast(State[Any], run_flow(run_experiment, run, parameters, None, "state"))
        except KeyboardInterrupt:
            cancelled.set()
            with suppress(httpx.HTTPError):
                client.set_flow_run_state(run.id, Cancelled(message="Interrupted."), force=True)
            raise


@contextmanager
def _interruptible() -> Iterator[bool]:
    """Yields whether Ctrl-C reaches this thread. A background job would ignore it."""
    before = signal.getsignal(signal.SIGINT)
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or before in (None, signal.default_int_handler):
        yield is_main and before is not None
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield True
    finally:
        signal.signal(signal.SIGINT, before)


def _error_of(state: State[Any]) -> Any:
    return cast(Any, state).result(raise_on_failure=False, _sync=True)  # also in an event loop


def _wait_until_recorded(flow_run: UUID, tasks: int) -> None:
    """The server learns of task runs from events, and loses those it holds when it stops."""
    ended = {
        "flow_runs": {"id": {"any_": [str(flow_run)]}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}},
    }
    deadline = time.monotonic() + _RECORDING_SECONDS
    with get_client(sync_client=True) as client:
        while client.request("POST", "/task_runs/count", json=ended).json() < tasks:
            if time.monotonic() > deadline:
                log.warning("Prefect has not recorded every task. The results are not affected.")
                return
            time.sleep(0.2)
