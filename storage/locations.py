"""The locations of the home, the store, the results and MLflow's data."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from sumsift import s3
from sumsift.errors import InputError
from sumsift.home import home as home

DATABASE, ARTIFACTS, REPORT = "mlflow.db", "mlflow-artifacts", "report.html"
_SQLITE = "sqlite:///"

# Where MLflow's database holds paths, and what follows the artifacts' folder in those of sumsift.
_PATH_COLUMNS = [
    ("experiments", "artifact_location", ""),
    ("runs", "artifact_uri", f"/{'?' * 32}/artifacts"),
    ("logged_models", "artifact_location", "/models/*"),
    ("model_versions", "source", "/models/*"),
    ("model_versions", "storage_location", "/models/*"),
]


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


def results_folder(home: Path, experiment: str) -> Path:
    return home / "results" / experiment


def relocate_artifacts(home: Path) -> None:
    """Update the absolute paths in MLflow's database after the home was moved or copied."""
    if not (home / DATABASE).exists():
        return
    here = (home / ARTIFACTS).as_uri()
    with closing(sqlite3.connect(home / DATABASE, timeout=60)) as database, database:
        for table, column, pattern in _PATH_COLUMNS:
            query = f"SELECT DISTINCT {column} FROM {table} WHERE {column} GLOB ?"
            for (old,) in database.execute(query, [f"file:*/{ARTIFACTS}{pattern}"]).fetchall():
                if (new := here + old.rpartition(f"/{ARTIFACTS}")[2]) != old:
                    change = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
                    database.execute(change, [new, old])
