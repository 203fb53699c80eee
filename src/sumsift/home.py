"""SUMSIFT_HOME, the folder that holds the store, the results and the servers' databases."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from sumsift.errors import InputError

_current: ContextVar[Path | None] = ContextVar("home", default=None)


def home(beside: Path = Path()) -> Path:
    if current := _current.get():
        return current
    given = os.environ.get("SUMSIFT_HOME") or ".sumsift"
    if "://" in given:
        raise InputError("SUMSIFT_HOME is a local folder. For a store on S3, set SUMSIFT_STORE.")
    return (beside / Path(given).expanduser()).absolute()


@contextmanager
def using_home(folder: Path) -> Iterator[None]:
    """Within it, `home` is this folder. A worker's own folder is not the experiment's."""
    token = _current.set(folder)
    try:
        yield
    finally:
        _current.reset(token)
