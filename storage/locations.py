"""The locations of the home, the store, the results and MLflow's data."""

import os
from pathlib import Path

from sumsift.core import s3
from sumsift.core.errors import InputError
from sumsift.core.home import home as home

DATABASE, ARTIFACTS, REPORT = "mlflow.db", "mlflow-artifacts", "report.html"
FAILURES = "failures.log"
_SQLITE = "sqlite:///"


def bucket() -> str | None:
    """The address of the store, if it is not in the home."""
    given = os.environ.get("SUMSIFT_STORE")
    if given and not s3.is_address(given):
        raise InputError("SUMSIFT_STORE has the form s3://BUCKET/FOLDER. Correct it, or unset it.")
    return str(s3.Address.parse(given)) if given else None


def tracking_uri(home: Path) -> str:
    """MLflow's address. A path is made absolute, since a worker changes its working folder."""
    given = os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}{home / DATABASE}"
    if given.startswith(_SQLITE):
        return _SQLITE + Path(given.removeprefix(_SQLITE)).absolute().as_posix()
    return given


def is_served(home: Path) -> bool:
    """Whether MLflow is the user's own server, and not a database."""
    return tracking_uri(home).startswith(("http://", "https://", "databricks"))


def tracks_in(home: Path) -> bool:
    """Whether MLflow's database is the home's own."""
    uri = tracking_uri(home)
    file = Path(uri.removeprefix(_SQLITE))
    return uri.startswith(_SQLITE) and file.resolve() == (home / DATABASE).resolve()


def results_folder(home: Path, experiment: str) -> Path:
    return home / "results" / experiment
