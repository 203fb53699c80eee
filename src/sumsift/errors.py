"""The error that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in a user's files or settings. The message names the place and the cure."""


def suggest(wrong: str, known: Iterable[str], or_else: str = "") -> str:
    """A sentence that offers the nearest known name, or all of them if none is near."""
    names = sorted(known)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return or_else or (f"Choose from: {', '.join(names)}." if names else "None is defined.")
