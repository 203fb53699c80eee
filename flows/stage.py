"""The flow of one model stage, which a worker of the gpu pool runs for its parent."""

from typing import Any
from uuid import UUID

from prefect import State, flow, get_client
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed
from prefect.utilities.annotations import quote

from sumsift.core.errors import InputError
from sumsift.flows.context import run_context
from sumsift.flows.executors import REFUSED
from sumsift.flows.runner import named
from sumsift.flows.services.deployments import STAGE
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.prefect_tasks import build_request
from sumsift.tasks.request import StageRequest
from sumsift.tasks.retries import is_transient


@flow(name=STAGE.flow, persist_result=False)
def run_stage(request: StageRequest) -> State[Any]:
    """Build one model stage. The flow `sumsift` starts these, so there is no need to."""
    if _is_unwanted():
        return Cancelled(message="The run that asked for this stage has ended.")
    store = Store.at(request.store)
    try:
        with run_context(store.home if store.home.is_dir() else home()):
            named(build_request, request.name)(quote(request))
    except InputError as error:
        return Failed(name="Failed" if is_transient(error) else REFUSED, message=str(error))
    return Completed()


def _is_unwanted() -> bool:
    """Prefect starts a queued child even if its parent was cancelled or killed meanwhile."""
    if not (parent := flow_run.parent_flow_run_id):
        return False
    with get_client(sync_client=True) as client:
        state = client.read_flow_run(UUID(parent)).state
    is_retry = (flow_run.run_count or 0) > 1  # which someone has asked for
    return not (is_retry or (state and state.is_running()))
