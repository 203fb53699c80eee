"""Recurring runs. Each scheduled experiment is a deployment of its own."""

import shlex
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from prefect import get_client
from prefect.client.schemas import StateType, filters
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.client.schemas.sorting import FlowRunSort
from pydantic import ValidationError
from tzlocal import get_localzone_name

from sumsift.core.errors import InputError, suggest
from sumsift.flows.services.deployments import EXPERIMENT, deploy, deploy_missing

_PREFIX = "scheduled-"


class Schedule(NamedTuple):
    name: str
    file: str
    cron: str
    timezone: str
    next_run: datetime | None


def add(name: str, file: Path, cron: str, timezone: str | None) -> Schedule:
    """It replaces the experiment's earlier schedule."""
    zone = timezone or get_localzone_name() or "UTC"
    if zone not in (zones := available_timezones()):
        hint = suggest(zone, zones, or_else="Name one as in Europe/Berlin or Asia/Tokyo.")
        raise InputError(f"unknown time zone '{zone}'. {hint}")
    try:
        times = CronSchedule(cron=cron, timezone=zone)
    except ValidationError:
        raise InputError(
            f"'{cron}' is not a cron line. Give minute, hour, day, month and weekday, in quotes: "
            "'0 2 * * mon' is Mondays at 02:00."
        ) from None
    if others := [each for each in listed() if each.name == name and not _same(each.file, file)]:
        raise InputError(
            f"{others[0].file} is scheduled under the name '{name}'. Rename one of the "
            f"experiments, or use `sumsift schedule {shlex.quote(name)} --remove` first."
        )
    deploy_missing()
    made = deploy(
        EXPERIMENT._replace(name=_PREFIX + name),
        parameters={"experiment": str(file)},
        schedules=[DeploymentScheduleCreate(schedule=times)],
    )
    with get_client(sync_client=True) as client:
        client.request("POST", "/deployments/{id}/schedule", path_params={"id": made})  # at once
        return _schedules(client.read_deployment(made))[0]


def listed() -> list[Schedule]:
    return sorted(schedule for each in _deployments() for schedule in _schedules(each))


def remove(name_or_file: Path) -> str:
    """The experiment's name. Its file need not exist any more."""
    names = {each.name.removeprefix(_PREFIX): each for each in _deployments()}
    for name, each in names.items():
        if name == str(name_or_file) or _same(each.parameters["experiment"], name_or_file):
            with get_client(sync_client=True) as client:
                client.delete_deployment(each.id)
            return name
    raise InputError(f"'{name_or_file}' has no schedule. {suggest(str(name_or_file), names)}")


def _same(scheduled: str, file: Path) -> bool:
    return Path(scheduled).resolve() == file.resolve()


def _deployments() -> list[DeploymentResponse]:
    ours = filters.FlowFilter(name=filters.FlowFilterName(any_=[EXPERIMENT.flow]))
    with get_client(sync_client=True) as client:
        found = client.read_deployments(flow_filter=ours)
    return [each for each in found if each.name.startswith(_PREFIX)]


def _schedules(deployment: DeploymentResponse) -> list[Schedule]:
    name, file = deployment.name.removeprefix(_PREFIX), deployment.parameters["experiment"]
    due = _next_run(deployment)
    return [
        Schedule(name, file, times.cron, zone, due and due.astimezone(ZoneInfo(zone)))
        for times in (each.schedule for each in deployment.schedules)
        if isinstance(times, CronSchedule) and (zone := times.timezone or "UTC")
    ]


def _next_run(deployment: DeploymentResponse) -> datetime | None:
    waiting = filters.FlowRunFilter(
        deployment_id=filters.FlowRunFilterDeploymentId(any_=[deployment.id]),
        state=filters.FlowRunFilterState(
            type=filters.FlowRunFilterStateType(any_=[StateType.SCHEDULED])
        ),
    )
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(
            flow_run_filter=waiting, sort=FlowRunSort.EXPECTED_START_TIME_ASC, limit=1
        )
    return runs[0].expected_start_time if runs else None
