"""Running the flow in a command's own process."""

import logging
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, cast
from uuid import UUID

import httpx

from sumsift.background import repeated
from sumsift.errors import UnavailableError
from sumsift.flows.services import connection as api
from sumsift.flows.services.servers import prefect_server
from sumsift.flows.settings import GPU
from sumsift.tasks.outcome import Outcome, RunFailedError

if TYPE_CHECKING:  # see sumsift.flows.services.connection
    from prefect import State
    from prefect.client.schemas import FlowRun

_RECORDING_SECONDS, _DRAINING_SECONDS, _WATCH_SECONDS = 20, 2, 2

log = logging.getLogger(__name__)


def launch(experiment: Path, home: Path, rerun: str | None, gpu_pool: bool) -> Outcome:
    os.environ["SUMSIFT_HOME"] = str(home)  # or the flow would take the one beside the file
    parameters = {"experiment": str(experiment.absolute()), "rerun": rerun}
    try:
        with _server(home, gpu_pool) as is_own:
            run = _create_run(home, parameters)
            result = _run_here(run, parameters | {"gpu_pool": gpu_pool})
            outcome = result.outcome if isinstance(result, RunFailedError) else result
            if not isinstance(outcome, Outcome):
                raise outcome
            if is_own:
                _wait_until_recorded(run.id, outcome.tasks)
    except httpx.TransportError:
        raise UnavailableError(
            "Prefect's server stopped answering. What was built is kept: run the command again."
        ) from None
    return outcome


@contextmanager
def _server(home: Path, gpu_pool: bool) -> Iterator[bool]:
    """Whether the server is this command's own."""
    if gpu_pool:
        api.require_server(home)
    if gpu_pool or api.connect(home):
        from sumsift.flows.services.crashes import watch_heartbeats
        from sumsift.flows.services.deployments import require_workers

        if gpu_pool:
            require_workers(GPU)
        watch_heartbeats()
        yield False
        return
    log.info("Starting a Prefect server.")
    with prefect_server(home) as server:
        api.use_local_server(home, server.address)
        try:
            yield True
        finally:
            _send_what_is_queued()


def _create_run(home: Path, parameters: dict[str, Any]) -> "FlowRun":
    """Of the deployment if there is one: only such a run has Retry, which a worker carries out."""
    from prefect import get_client
    from prefect.states import Pending

    from sumsift.flows.experiment import run_experiment
    from sumsift.flows.services.crashes import mark_killed_runs
    from sumsift.flows.services.deployments import EXPERIMENT, id_of

    mark_killed_runs(home)
    with get_client(sync_client=True) as client:
        if deployment := id_of(EXPERIMENT):
            return client.create_flow_run_from_deployment(
                deployment, parameters=parameters, state=Pending()
            )
        return client.create_flow_run(run_experiment, parameters=parameters, state=Pending())


def _run_here(run: "FlowRun", parameters: dict[str, Any]) -> Any:
    """The flow's result or exception. Cancelling it in Prefect acts as Ctrl-C does."""
    from prefect import get_client
    from prefect.flow_engine import run_flow
    from prefect.states import Cancelled

    from sumsift.flows.experiment import run_experiment

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    stopping = Event()
    with get_client(sync_client=True) as client:

        def stop_if_cancelled() -> None:
            state = client.read_flow_run(run.id).state
            if state and (state.is_cancelling() or state.is_cancelled()) and not stopping.is_set():
                stopping.set()
                log.warning("The run was cancelled in Prefect.")
                os.kill(os.getpid(), signal.SIGINT)

        try:
            with repeated(stop_if_cancelled, _WATCH_SECONDS, despite=httpx.HTTPError):
                ended = run_flow(run_experiment, run, parameters, return_type="state")
        except KeyboardInterrupt:
            stopping.set()
            with suppress(httpx.HTTPError):
                client.set_flow_run_state(run.id, Cancelled(message="Interrupted."), force=True)
            raise
    return cast("State[Any]", ended).result(raise_on_failure=False)


def _send_what_is_queued() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=_DRAINING_SECONDS)
    APILogWorker.drain_all(timeout=_DRAINING_SECONDS)


def _wait_until_recorded(flow_run: UUID, tasks: int) -> None:
    """The server learns of task runs from events, and loses those it holds when it stops."""
    ended = {
        "flow_runs": {"id": {"any_": [str(flow_run)]}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}},
    }
    deadline = time.monotonic() + _RECORDING_SECONDS
    address = f"{os.environ['PREFECT_API_URL']}/task_runs/count"
    while httpx.post(address, json=ended, timeout=30).json() < tasks:
        if time.monotonic() > deadline:
            log.warning("Prefect has not recorded every task. The results are not affected.")
            return
        time.sleep(0.2)
