"""Marking runs whose process is gone as crashed. Prefect would leave them Running for ever."""

import logging
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from uuid import UUID

from prefect import get_client
from prefect.client.schemas import StateType
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.events.schemas.events import ResourceSpecification
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.states import Crashed

from sumsift.flows.services.deployments import EXPERIMENT, STAGE
from sumsift.storage.liveness import is_stale, remove_marker, run_markers

_AUTOMATION = "sumsift: mark silent runs as crashed"
_ENDINGS = ("Completed", "Failed", "Refused", "Cancelled", "Crashed")

log = logging.getLogger(__name__)


def mark_killed_runs(home: Path) -> None:
    """Mark the runs of this machine whose process was killed."""
    for marker in filter(is_stale, run_markers(home)):
        with get_client(sync_client=True) as client, suppress(ObjectNotFound):
            state = client.read_flow_run(UUID(marker.stem)).state
            if state and (state.is_running() or state.is_cancelling()):
                message = "Its process was killed."
                client.set_flow_run_state(UUID(marker.stem), Crashed(message=message), force=True)
        remove_marker(marker)


def watch_heartbeats(silence: timedelta = timedelta(minutes=2)) -> None:
    """Have the server mark the runs whose heartbeat stops, as on a lost machine."""
    heartbeat = "prefect.flow-run.heartbeat"
    ours = {"prefect.resource.role": "flow", "prefect.resource.name": [EXPERIMENT.flow, STAGE.flow]}
    trigger = EventTrigger(
        match=ResourceSpecification({"prefect.resource.id": "prefect.flow-run.*"}),
        match_related=ResourceSpecification.model_validate(ours),
        for_each={"prefect.resource.id"},
        after={heartbeat},
        expect={heartbeat, *(f"prefect.flow-run.{ending}" for ending in _ENDINGS)},
        posture=Posture.Proactive,
        within=silence,
    )
    mark = ChangeFlowRunState(state=StateType.CRASHED, message="Its heartbeat has stopped.")
    with get_client(sync_client=True) as client:
        try:
            if not client.read_automations_by_name(_AUTOMATION):
                automation = AutomationCore(name=_AUTOMATION, trigger=trigger, actions=[mark])
                client.create_automation(automation)
        except PrefectHTTPStatusError:
            log.warning("Prefect refused an automation, so a run on a lost machine stays Running.")
