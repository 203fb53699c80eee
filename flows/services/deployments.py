"""The work pools and deployments. prefect.yaml says the same, and a test keeps the two alike."""

from contextlib import suppress
from typing import Any, NamedTuple
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import WorkerStatus
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.flows import load_flow_from_entrypoint

from sumsift.core.errors import InputError
from sumsift.flows.services import CPU, GPU

HEARTBEAT = {"PREFECT_FLOWS_HEARTBEAT_FREQUENCY": "30"}  # seconds, and the least allowed


class Deployment(NamedTuple):
    flow: str
    name: str
    entrypoint: str
    pool: str

    @property
    def path(self) -> str:
        return f"{self.flow}/{self.name}"


EXPERIMENT = Deployment("sumsift", "experiment", "sumsift.flows.experiment.run_experiment", CPU)
STAGE = Deployment("sumsift-stage", "model", "sumsift.flows.stage.run_stage", GPU)


def deploy_missing() -> None:
    """Make the deployments that the server lacks. A team may have changed the others."""
    for deployment in (EXPERIMENT, STAGE):
        if not id_of(deployment):
            deploy(deployment)


def deploy(deployment: Deployment, **more: Any) -> UUID:
    from prefect.workers.process import ProcessWorker

    flow: Flow[..., Any] = load_flow_from_entrypoint(deployment.entrypoint)
    template = ProcessWorker.get_default_base_job_template()
    pool = WorkPoolCreate(name=deployment.pool, type="process", base_job_template=template)
    with get_client(sync_client=True) as client:
        with suppress(ObjectAlreadyExists):
            client.create_work_pool(pool)  # `prefect work-pool create` would fetch from GitHub
        return client.create_deployment(
            client.create_flow(flow),
            deployment.name,
            description=flow.description,
            entrypoint=deployment.entrypoint,
            work_pool_name=deployment.pool,
            parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
            job_variables={"env": HEARTBEAT},
            pull_steps=[],
            **more,
        )


def id_of(deployment: Deployment) -> UUID | None:
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        return client.read_deployment_by_name(deployment.path).id
    return None


def require_deployment(deployment: Deployment) -> None:
    if not id_of(deployment):
        raise InputError(
            f"Prefect has no deployment '{deployment.path}'. `sumsift up` makes it, and so does "
            "`prefect deploy --all` in sumsift's clone."
        )


def online_workers(pool: str) -> set[str]:
    with get_client(sync_client=True) as client:
        if pool not in {each.name for each in client.read_work_pools()}:
            return set()
        workers = client.read_workers_for_work_pool(pool)
    return {worker.name for worker in workers if worker.status == WorkerStatus.ONLINE}


def lack_of_workers(pool: str) -> str | None:
    fix = f"Start one with `sumsift up --pool {pool}`."
    return None if online_workers(pool) else f"the work pool '{pool}' has no worker. {fix}"


def require_workers(pool: str) -> None:
    if lack := lack_of_workers(pool):
        raise InputError(lack)
