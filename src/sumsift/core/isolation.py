"""Keeps the changes that a call makes to the process from outliving the call."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from sumsift.core import plugins
from sumsift.core.loopback import bypass_proxy

# scikit-learn sets it when imported. Without it, macOS and Windows abort when torch loads later.
_KEPT = set() if sys.platform == "linux" else {"KMP_DUPLICATE_LIB_OK"}

_lock, _calls, _undo = Lock(), 0, ExitStack()


@contextmanager
def isolated() -> Iterator[None]:
    """Restore `os.environ` and `sys.path` when the last of any overlapping calls ends.

    Plug-ins need the path, and MLflow, Dask and proxies are set only through the environment.
    """
    global _calls
    if sys.platform != "win32":  # importing Polars undoes this, and Ctrl-C then wakes no wait
        signal.siginterrupt(signal.SIGINT, True)
    with _lock:
        if not _calls:
            plugins.refresh()
            _undo.callback(_restore, dict(os.environ), list(sys.path))
        bypass_proxy()
        _calls += 1
    try:
        yield
    finally:
        with _lock:
            _calls -= 1
            if not _calls:
                _undo.close()


def _restore(environment: dict[str, str], path: list[str]) -> None:
    for name in os.environ.keys() - environment.keys() - _KEPT:
        del os.environ[name]
    os.environ.update(environment)
    sys.path[:] = path
