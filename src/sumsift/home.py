"""SUMSIFT_HOME, the folder that holds the store, the results and the servers' databases."""

import os
from pathlib import Path

from sumsift.errors import InputError


def home(beside: Path = Path()) -> Path:
    given = os.environ.get("SUMSIFT_HOME") or ".sumsift"
    if "://" in given:
        raise InputError("SUMSIFT_HOME is a local folder. For a store on S3, set SUMSIFT_STORE.")
    return (beside / Path(given).expanduser()).absolute()
