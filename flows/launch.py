"""Running the flow from a command, against a Prefect server of its own or the user's."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

import httpx

from sumsift.errors import InputError
from sumsift.flows.servers import prefect_server
from sumsift.tasks.outcome import Outcome, RunFailedError

_RECORDING_SECONDS = 20

log = logging.getLogger(__name__)


def launch(experiment: Path, name: str, home: Path, rerun: str | None) -> Outcome:
    # Prefect reads its settings once, when it is first imported, so nothing imports it earlier.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with _server(home) as is_own:
        from sumsift.flows.experiment import run_experiment

        named = run_experiment.with_options(flow_run_name=lambda: name)
        state = named(str(experiment.absolute()), str(home), rerun, return_state=True)
        result = state.result(raise_on_failure=False)
        outcome = result.outcome if isinstance(result, RunFailedError) else result
        if not isinstance(outcome, Outcome):
            raise outcome
        if is_own:
            _wait_until_recorded(state.state_details.flow_run_id, outcome.tasks)
    return outcome


@contextmanager
def _server(home: Path) -> Iterator[bool]:
    """Whether the server is this command's own."""
    if os.environ.get("PREFECT_API_URL"):
        from prefect import get_client

        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise InputError(
                    f"Prefect at PREFECT_API_URL gave no usable answer ({type(error).__name__}). "
                    "Check the address and its server, or unset it, and sumsift starts its own."
                )
        yield False
        return
    log.info("Starting a Prefect server.")
    with prefect_server(home) as address:
        os.environ.update(PREFECT_HOME=str(home / "prefect"), PREFECT_API_URL=f"{address}/api")
        try:
            yield True
        finally:
            _send_what_is_queued()


def _send_what_is_queued() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=5)
    APILogWorker.drain_all(timeout=5)


def _wait_until_recorded(flow_run: UUID | None, tasks: int) -> None:
    """The server learns of task runs from events, and loses those it holds when it stops."""
    ended = {
        "flow_runs": {"id": {"any_": [str(flow_run)]}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}},
    }
    deadline = time.monotonic() + _RECORDING_SECONDS
    address = f"{os.environ['PREFECT_API_URL']}/task_runs/count"
    while httpx.post(address, json=ended, timeout=30).json() != tasks:
        if time.monotonic() > deadline:
            log.warning("Prefect has not recorded every task. The results are not affected.")
            return
        time.sleep(0.2)
