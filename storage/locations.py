"""What lies where in SUMSIFT_HOME, beside the store."""

import os
from pathlib import Path

DATABASE, ARTIFACTS = "mlflow.db", "mlflow-artifacts"


def home() -> Path:
    return Path(os.environ.get("SUMSIFT_HOME") or ".sumsift").expanduser().absolute()


def tracking_uri(home: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{(home / DATABASE).as_posix()}"


def results_folder(home: Path, experiment: str) -> Path:
    return home / "results" / experiment
