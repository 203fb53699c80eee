"""MLflow's records in a home that was moved or copied.

An experiment, a run and a model version each hold the absolute path of their files, which MLflow
has no call to change. So they are made again. The old one is renamed first and deleted last, and
the next call finishes what an interrupted one began.
"""

import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mlflow import MlflowClient
from mlflow.entities import Experiment, Param, Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from sumsift.storage.locations import ARTIFACTS

_MOVED = " (moved by sumsift)"


def relocate(client: MlflowClient, home: Path) -> None:
    """Make the records in the home's own database name the files in that home."""
    here = home / ARTIFACTS
    for experiment in client.search_experiments():
        location = experiment.artifact_location
        if location.endswith(f"/{ARTIFACTS}") and _is_elsewhere(location, here):
            _remake_experiment(client, experiment, here)
    versions = client.search_model_versions()
    names = {it.name for it in versions if it.source and _relocated(it.source, here) != it.source}
    for name in sorted(names, reverse=True):  # a renamed model comes before its unfinished copy
        _remake_model(client, name, here)


def _is_elsewhere(uri: str, here: Path) -> bool:
    """Whether it lies among another home's artifacts. A link to this home is no other."""
    other, found, _ = uri.rpartition(f"/{ARTIFACTS}")
    return uri.startswith("file:") and bool(found) and _path(other + found) != here.resolve()


def _relocated(uri: str, here: Path) -> str:
    """The address of this home's copy of the files, if it has one."""
    copy = here.as_uri() + uri.rpartition(f"/{ARTIFACTS}")[2]
    return copy if _is_elsewhere(uri, here) and _path(copy).exists() else uri


def _path(uri: str) -> Path:
    return Path(url2pathname(urlsplit(uri).path)).resolve()


def _remake_experiment(client: MlflowClient, old: Experiment, here: Path) -> None:
    suffix = f"{_MOVED} {old.experiment_id}"  # a deleted experiment keeps its name taken
    name = old.name.removesuffix(suffix)
    client.rename_experiment(old.experiment_id, name + suffix)
    begun = client.get_experiment_by_name(name)
    new = begun.experiment_id if begun else client.create_experiment(name, here.as_uri(), old.tags)
    while runs := client.search_runs([old.experiment_id]):
        for run in runs:
            _remake_run(client, run, new, here)
    client.delete_experiment(old.experiment_id)


def _remake_run(client: MlflowClient, old: Run, experiment: str, here: Path) -> None:
    info, data = old.info, old.data
    new = client.create_run(experiment, info.start_time, data.tags, info.run_name).info.run_id
    points = [p for name in data.metrics for p in client.get_metric_history(info.run_id, name)]
    client.log_batch(new, points, [Param(*each) for each in data.params.items()])
    files = here / info.run_id
    if files.exists():
        shutil.copytree(files, here / new)
    client.set_terminated(new, info.status, info.end_time)
    client.delete_run(info.run_id)
    shutil.rmtree(files, ignore_errors=True)


def _remake_model(client: MlflowClient, old_name: str, here: Path) -> None:
    name = old_name.removesuffix(_MOVED)
    if name == old_name:
        client.rename_registered_model(name, name + _MOVED)
    with suppress(MlflowException):
        client.delete_registered_model(name)  # if an interrupted call left it unfinished
    old = client.get_registered_model(name + _MOVED)
    client.create_registered_model(name, old.tags, old.description)
    versions = [each for each in client.search_model_versions() if each.name == old.name]
    for version in sorted(versions, key=lambda each: int(each.version)):
        _remake_version(client, version, name, here)
    for alias, number in old.aliases.items():
        client.set_registered_model_alias(name, alias, str(number))
    client.delete_registered_model(old.name)


def _remake_version(client: MlflowClient, old: ModelVersion, name: str, here: Path) -> None:
    """MLflow numbers versions in turn, so the number of a deleted one is used up again."""
    source = _relocated(client.get_model_version_download_uri(old.name, old.version), here)
    while True:
        new = client.create_model_version(name, source, tags=old.tags, description=old.description)
        if int(new.version) == int(old.version):
            return
        client.delete_model_version(name, new.version)
