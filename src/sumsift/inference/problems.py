"""Telling the user which documents got no whole summary, and what to do about it."""

from collections.abc import Iterable, Sequence

from sumsift.models.endpoint import replies

_MOST_NAMED = 10
_FIXES = {
    replies.CUT_OFF: " Raise decode.max_tokens.",
    replies.TOO_LONG: " Set or lower source_tokens, or give the server a longer context.",
    replies.FAILED: " The same command asks for them again.",
}


def about_problems(names: Iterable[str], problems: Iterable[str | None]) -> list[str]:
    """A sentence for each kind of problem, which names its documents and quotes none."""
    grouped: dict[str, list[str]] = {}
    for name, problem in zip(names, problems, strict=True):
        if problem:
            grouped.setdefault(problem, []).append(name)
    return [
        f"No whole summary ({problem}) for {some_of(own)}.{_FIXES.get(problem, '')}"
        for problem, own in grouped.items()
    ]


def some_of(names: Sequence[str]) -> str:
    named, more = ", ".join(names[:_MOST_NAMED]), len(names) - _MOST_NAMED
    return f"{named} and {more:,} more" if more > 0 else named
