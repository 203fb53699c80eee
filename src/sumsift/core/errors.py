"""The error that a user can put right."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in a user's files or settings. The message names the place and the fix."""


class DivergedError(InputError):
    """Training gave a loss or a gradient that is not finite."""


class UnavailableError(InputError):
    """A server gave no answer. That may pass, so a flow tries again."""


class UnansweredError(UnavailableError):
    """A server failed on some documents, and answered the others. `rows` are their positions."""

    def __init__(self, message: str, rows: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.rows = rows


class DiskFullError(OSError):
    """A write failed for lack of space. The message names the disk."""


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Around the imports of a library that only some users install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{what} needs {error.name}. In sumsift's clone, run: pip install '.[{extra}]'"
        ) from None


def suggest(wrong: str, known: Iterable[str], or_else: str = "") -> str:
    """A sentence that offers the nearest known name, or all of them if none is near."""
    names = sorted(known)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return or_else or (f"Choose from: {', '.join(names)}." if names else "None is defined.")
