"""Handing model stages to the gpu work pool, each as a child run."""

import time
from threading import Event
from typing import Any, Self, cast

from prefect import State, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import FlowRun
from prefect.deployments import run_deployment
from prefect.futures import PrefectFuture
from prefect.states import Cancelling, Crashed
from prefect.utilities.annotations import quote

from sumsift.errors import InputError, UnavailableError
from sumsift.flows.scheduler import named
from sumsift.flows.services.deployments import STAGE, require_deployment, require_workers
from sumsift.flows.settings import GPU
from sumsift.tasks.request import StageRequest
from sumsift.tasks.retries import with_retries
from sumsift.tasks.stage import Stage

REFUSED = "Refused"  # the state of a child that failed by a user's mistake
_POLL_SECONDS, _STUCK_SECONDS = 2, 300


class ChildFailedError(Exception):
    """The child has had its own retries."""


class GpuPoolExecutor:
    """Leaving the block cancels every child that has not ended."""

    def __enter__(self) -> Self:
        self._left = Event()
        return self

    def __exit__(self, *exception: object) -> None:
        self._left.set()

    def takes(self, stage: Stage) -> bool:
        return stage.action.placement == GPU

    def submit(self, order: StageRequest, after: list[State[Any]]) -> PrefectFuture[None]:
        future: PrefectFuture[None] = named(hand_over, order.name).submit(
            quote(order), quote(self._left), wait_for=after
        )
        return future


@task(cache_policy=NO_CACHE, persist_result=False)
def hand_over(order: StageRequest, left: Event) -> None:
    with_retries(lambda: _run_child(order, left), left.wait)  # Prefect's pauses would delay Ctrl-C


def _run_child(order: StageRequest, left: Event) -> None:
    if left.is_set():
        raise ChildFailedError("the run has ended.")
    require_deployment(STAGE)
    require_workers(GPU)
    parameters = {"order": order.model_dump(mode="json")}
    started = run_deployment(STAGE.path, parameters=parameters, flow_run_name=order.name, timeout=0)
    state = _wait(cast(FlowRun, started), left)
    if state.is_crashed():
        raise UnavailableError(f"its process in the '{GPU}' pool died. {state.message}")
    if state.name == REFUSED:
        raise InputError(state.message)
    if not state.is_completed():
        said = state.message or ""
        raise ChildFailedError(f"its run in the '{GPU}' pool is {state.name}. {said}")


def _wait(child: FlowRun, left: Event) -> State[Any]:
    with get_client(sync_client=True) as client:
        last_sound = time.monotonic()
        try:
            while not left.wait(_POLL_SECONDS):
                state = with_retries(lambda: client.read_flow_run(child.id), left.wait).state
                if state and state.is_final():
                    return state
                if state and state.is_scheduled():
                    require_workers(GPU)  # the last one may have gone since
                if state and not (state.is_pending() or state.is_cancelling()):
                    last_sound = time.monotonic()
                elif time.monotonic() - last_sound > _STUCK_SECONDS:  # these have no heartbeat
                    message = "Its worker took it, and went silent."
                    client.set_flow_run_state(child.id, Crashed(message=message), force=True)
            raise ChildFailedError("the run has ended.")
        except Exception:
            client.set_flow_run_state(child.id, Cancelling(message="Its parent has stopped."))
            raise
