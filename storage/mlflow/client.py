"""The connection to MLflow, which tracking and the model registry share."""

import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy import NullPool, create_engine

from sumsift.core.errors import InputError, UnavailableError
from sumsift.storage.locations import ARTIFACTS, DATABASE, is_served, tracking_uri, tracks_in
from sumsift.storage.mlflow.relocation import relocate

_DEFAULTS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # or a server that is down is reported after minutes
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",  # or the working folder's lock file goes with a model
}
_DATABASE_SERVERS = ("postgresql", "mysql", "mssql")
_OTHER_SCHEMA = "out-of-date database schema"  # MLflow says so of a newer one too
_REFUSALS = {"PERMISSION_DENIED", "UNAUTHENTICATED", "INVALID_PARAMETER_VALUE"}


@contextmanager
def connected(home: Path) -> Iterator[MlflowClient]:
    """A client, for one process at a time: two that migrate a new database both fail."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "mlflow.lock"):
        try:
            if (uri := tracking_uri(home)).startswith(_DATABASE_SERVERS):
                create_engine(uri, poolclass=NullPool).connect().close()  # MLflow tries for minutes
            client = MlflowClient(uri)
            if tracks_in(home):
                relocate(client, home)
            yield client
        except InputError:
            raise
        except Exception as error:
            if tracks_in(home) and _OTHER_SCHEMA in str(error):
                raise InputError(
                    f"{home / DATABASE} was written by another version of MLflow. If that was a "
                    "newer one, run: pip install --upgrade mlflow. If it was an older one, keep a "
                    f"copy of the file and run: mlflow db upgrade {shlex.quote(tracking_uri(home))}"
                ) from None
            if not os.environ.get("MLFLOW_TRACKING_URI"):
                raise
            # MLflow's, a driver's or a bucket's own message may quote the address and its password.
            code = error.error_code if isinstance(error, MlflowException) else type(error).__name__
            raise (InputError if code in _REFUSALS else UnavailableError)(
                f"MLflow at MLFLOW_TRACKING_URI gave no usable answer ({code}). "
                "Check the address and its server, or unset it to track in SUMSIFT_HOME."
            ) from None


def follow_home(home: Path) -> None:
    """Bring the home's database up to date with the home's place, before a server shows it."""
    if tracks_in(home) and (home / DATABASE).exists():
        with connected(home):
            pass


def experiment_id(client: MlflowClient, name: str, home: Path) -> str:
    """The id of the experiment, which is created if there is none."""
    if not (found := client.get_experiment_by_name(name)):
        location = None if is_served(home) else (home / ARTIFACTS).as_uri()
        return client.create_experiment(name, location)
    if found.lifecycle_stage != "active":
        raise InputError(
            f"the MLflow experiment '{name}' was deleted, and MLflow keeps its name taken. "
            "Restore it there, or give this experiment another name."
        )
    return str(found.experiment_id)
