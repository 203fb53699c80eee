"""Which errors are transient, and how long to wait before each retry."""

import time
from collections.abc import Callable
from typing import TypeVar

import httpx

from sumsift.core.errors import InputError, UnavailableError

DELAYS = (2, 8, 32)  # seconds before each further attempt

# PyTorch reports a GPU that is full or lost as a RuntimeError.
_TRANSIENT = (UnavailableError, OSError, RuntimeError, MemoryError, httpx.TransportError)
_PERMANENT = (FileNotFoundError, PermissionError, NotImplementedError, RecursionError)

Result = TypeVar("Result")


def is_transient(error: object) -> bool:
    if isinstance(error, InputError):
        return isinstance(error, UnavailableError)
    return isinstance(error, _TRANSIENT) and not isinstance(error, _PERMANENT)


def with_retries(
    call: Callable[[], Result], pause: Callable[[float], object] = time.sleep
) -> Result:
    """Call it again after a transient error. Prefect retries its tasks by the same rule."""
    for delay in DELAYS:
        try:
            return call()
        except Exception as error:
            if not is_transient(error):
                raise
        pause(delay)
    return call()
