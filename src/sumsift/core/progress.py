"""Progress of long work. The library reports it; whoever calls the library may display it."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_LINE_SECONDS = 30


@dataclass(frozen=True)
class _Work:
    """A piece of work whose progress is shown, and the bars that it has had."""

    display: Display
    label: str = ""
    passes: Counter[str] = field(default_factory=Counter)  # by unit
    moving: set[str] = field(default_factory=set)  # the open bars that have advanced


_work: ContextVar[_Work | None] = ContextVar("work", default=None)


@contextmanager
def bar(unit: str, total: int | None = None) -> Iterator[Advance]:
    """A bar over `total` units, such as "rows". Call what it yields with the number just done.

    No count runs backwards. A further bar over the same unit is numbered, and once a bar moves,
    those within it are hidden, since they would start again with each of its steps.
    """
    work = _work.get()
    if not work or work.moving:
        yield lambda done: None
        return
    work.passes[unit] += 1
    label = f"{work.label} {unit}".strip()
    if work.passes[unit] > 1:
        label += f", pass {work.passes[unit]}"
    with work.display(label, total) as show:

        def advance(done: int) -> None:
            work.moving.add(label)
            show(done)

        try:
            yield advance
        finally:
            work.moving.discard(label)


@contextmanager
def labelled(label: str) -> Iterator[None]:
    """Says whose work the bars within show."""
    work = _work.get()
    with _doing(_Work(work.display, label) if work else None):
        yield


def shown_by(display: Display) -> AbstractContextManager[None]:
    work = _work.get()
    return _doing(_Work(display, work.label if work else ""))


@contextmanager
def _doing(work: _Work | None) -> Iterator[None]:
    token = _work.set(work)
    try:
        yield
    finally:
        _work.reset(token)


@contextmanager
def also_shown_by(display: Display) -> Iterator[None]:
    work = _work.get()
    displays = [work.display, display] if work else [display]

    @contextmanager
    def all_of_them(label: str, total: int | None) -> Iterator[Advance]:
        with ExitStack() as stack:
            advances = [stack.enter_context(each(label, total)) for each in displays]

            def advance(done: int) -> None:
                for each in advances:
                    each(done)

            yield advance

    with shown_by(all_of_them):
        yield


def as_lines(write: Callable[[str], object]) -> Display:
    """A display for logs, which writes a line now and then."""

    @contextmanager
    def display(label: str, total: int | None) -> Iterator[Advance]:
        count, due = 0, time.monotonic() + _LINE_SECONDS

        def advance(done: int) -> None:
            nonlocal count, due
            count += done
            if time.monotonic() >= due:
                due = time.monotonic() + _LINE_SECONDS
                write(f"{label}: {count:,}" + (f" of {total:,}" if total else ""))

        yield advance

    return display
