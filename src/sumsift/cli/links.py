"""Links that open MLflow on the comparison of an experiment's systems."""

from pathlib import Path

from sumsift.errors import InputError, suggest
from sumsift.storage.locations import is_served, tracking_uri
from sumsift.storage.mlflow.client import connected
from sumsift.storage.mlflow.tracking import view_link


def comparison_link(experiment_id: str, home: Path, local_server: str | None) -> str | None:
    server = tracking_uri(home) if is_served(home) else local_server
    return view_link(server, experiment_id) if server and server.startswith("http") else None


def experiment_id_of(name: str, home: Path) -> str:
    with connected(home) as client:
        known = {each.name: str(each.experiment_id) for each in client.search_experiments()}
    if name not in known:
        raise InputError(f"MLflow has no experiment '{name}'. {suggest(name, known)}")
    return known[name]
