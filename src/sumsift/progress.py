"""Progress of long work. The library reports it; whoever calls the library may display it."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_LINE_SECONDS = 30

_display: ContextVar[Display | None] = ContextVar("display", default=None)
_label: ContextVar[str] = ContextVar("label", default="")


def bar(unit: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """A bar over `total` units, such as "rows". Call what it yields with the number just done."""
    display = _display.get()
    label = f"{_label.get()} {unit}".strip()
    return display(label, total) if display else nullcontext(lambda done: None)


@contextmanager
def labelled(label: str) -> Iterator[None]:
    """Says whose work the bars within show."""
    token = _label.set(label)
    try:
        yield
    finally:
        _label.reset(token)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def also_shown_by(display: Display) -> Iterator[None]:
    displays = list(filter(None, [_display.get(), display]))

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
