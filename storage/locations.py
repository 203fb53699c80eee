"""What lies where in SUMSIFT_HOME, beside the store."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

DATABASE, ARTIFACTS = "mlflow.db", "mlflow-artifacts"


def home() -> Path:
    return Path(os.environ.get("SUMSIFT_HOME") or ".sumsift").expanduser().absolute()


def tracking_uri(home: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{(home / DATABASE).as_posix()}"


def results_folder(home: Path, experiment: str) -> Path:
    return home / "results" / experiment


def follow_move(home: Path) -> None:
    """MLflow stores absolute addresses of files, which break when the home is moved or copied."""
    if not (home / DATABASE).exists():
        return
    here = (home / ARTIFACTS).as_uri()
    with closing(sqlite3.connect(home / DATABASE, timeout=60)) as database, database:
        elsewhere = "SELECT artifact_location FROM experiments WHERE artifact_location GLOB ?"
        for (old,) in database.execute(elsewhere, [f"file:*/{ARTIFACTS}"]).fetchall():
            for table, column in [("experiments", "artifact_location"), ("runs", "artifact_uri")]:
                database.execute(
                    f"UPDATE {table} SET {column} = ?1 || substr({column}, length(?2) + 1) "
                    f"WHERE ?1 != ?2 AND instr({column}, ?2) = 1",
                    [here, old],
                )
