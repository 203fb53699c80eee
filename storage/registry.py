"""MLflow's model registry. A version is a logged model of the experiment, so it needs no run."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.models import Model

from sumsift.errors import InputError
from sumsift.storage.files import digest_of_file, digest_of_value
from sumsift.storage.locations import ARTIFACTS, follow_move, tracking_uri

# What summarising imports. sumsift is on no index, so its code goes with the model instead.
REQUIREMENTS = (
    "huggingface-hub",
    "mlflow",
    "polars",
    "pydantic",
    "safetensors",
    "sentencex",
    "torch",
    "transformers",
)

_DIGEST, _CARD, _CODE = "sumsift.digest", "README.md", "served.py"
_DEFAULTS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # or a server that is down is reported after minutes
    "MLFLOW_UV_AUTO_DETECT": "false",  # or the working folder's lock file goes with the model
}


@dataclass(frozen=True)
class Version:
    uri: str
    is_new: bool


def register(
    folder: Path, name: str, experiment: str, tags: Mapping[str, str], home: Path
) -> Version:
    """The version of `name` that holds the exported model in `folder`, made if there is none."""
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        cure = "Use at most 100 letters, digits and the marks _ . + -"
        raise InputError(f"'{name}' cannot name a registered model. {cure}")
    digest = _digest(folder)
    with _connected(home) as client:
        if same := client.search_model_versions(
            f"name = '{name}' and tag.`{_DIGEST}` = '{digest}'"
        ):
            return Version(f"models:/{name}/{same[0].version}", is_new=False)

        tagged = {**tags, _DIGEST: digest}
        logged = client.create_logged_model(
            _experiment_id(client, experiment, home), name.replace(".", "_"), tags=tagged
        )
        with TemporaryDirectory(dir=home, prefix=".sumsift-") as scratch:
            _package(folder, Path(scratch), logged.model_id)
            client.log_model_artifacts(logged.model_id, scratch)
        client.finalize_logged_model(logged.model_id, "READY")

        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        # A server wants the id. SQLite would look it up in a new mlflow.db in the working folder.
        model_id = None if _is_embedded(client) else logged.model_id
        made = client.create_model_version(
            name, logged.artifact_location, tags=tagged, model_id=model_id
        )
        return Version(f"models:/{name}/{made.version}", is_new=True)


def _digest(folder: Path) -> str:
    """Without the card, which changes with the metrics that were run."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != _CARD]
    return digest_of_value({p.relative_to(folder).as_posix(): digest_of_file(p) for p in paths})


def _package(folder: Path, out: Path, model_id: str) -> None:
    # A local version, such as torch's +cpu, is on no index either.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS]
    model = Model(model_id=model_id)
    mlflow.pyfunc.save_model(
        out,
        python_model=Path(__file__).with_name(_CODE),
        artifacts={"model": str(folder)},
        code_paths=[str(files("sumsift"))],
        pip_requirements=pins,
        mlflow_model=model,
    )
    # MLflow notes where the files lay on this machine, which is nobody else's business.
    flavour = model.flavors[mlflow.pyfunc.FLAVOR_NAME]
    flavour["model_code_path"] = _CODE
    flavour["artifacts"]["model"]["uri"] = flavour["artifacts"]["model"]["path"]
    model.save(out / "MLmodel")


def _experiment_id(client: MlflowClient, name: str, home: Path) -> str:
    if not (found := client.get_experiment_by_name(name)):
        location = (home / ARTIFACTS).as_uri() if _is_embedded(client) else None
        return client.create_experiment(name, location)
    if found.lifecycle_stage != "active":
        raise InputError(f"the MLflow experiment '{name}' was deleted. Restore it there.")
    return str(found.experiment_id)


def _is_embedded(client: MlflowClient) -> bool:
    return str(client.tracking_uri).startswith("sqlite:")


@contextmanager
def _connected(home: Path) -> Iterator[MlflowClient]:
    """Under the lock that tracking uses: two commands must not both migrate, or both register."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "mlflow.lock"):
        try:
            client = MlflowClient(tracking_uri(home))
            follow_move(home)
            yield client
        except InputError:
            raise
        except Exception as error:
            if not os.environ.get("MLFLOW_TRACKING_URI"):
                raise
            # MLflow's, a driver's or a bucket's own message may quote the address and its password.
            reason = (
                error.error_code if isinstance(error, MlflowException) else type(error).__name__
            )
            raise InputError(
                f"MLflow at MLFLOW_TRACKING_URI did not take the model ({reason}). "
                "Check the address, its server and where it keeps artifacts."
            ) from None
