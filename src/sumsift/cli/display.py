"""Results go to standard output; progress, notes and errors to standard error."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from rich.console import Console, RenderableType
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)
from rich.table import Column

from sumsift import progress

_LINE_SECONDS = 30  # between lines of progress in a log file

# Users' text is never markup, and a message is never broken in the middle of a path.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def say(text: str) -> None:
    out.print(text, soft_wrap=True)


def show(block: RenderableType, width: int) -> None:
    out.print(block, width=width)


def complain(message: str) -> None:
    err.print(f"Error: {message}", style="red")


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        err.print(record.getMessage(), style="yellow" if record.levelno > logging.INFO else None)


@contextmanager
def displayed() -> Iterator[None]:
    log = logging.getLogger("sumsift")
    log.handlers, log.propagate = [_ToStandardError()], False
    log.setLevel(logging.INFO)
    with progress.shown_by(_Bars() if err.is_terminal else _lines):
        yield


class _Bars:
    """The bars are on the screen only while there is work, so that results print below them."""

    def __init__(self) -> None:
        self._one_thread = Lock()
        label = Column(max_width=50, no_wrap=True)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False, table_column=label),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=err,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )

    @contextmanager
    def __call__(self, label: str, total: int | None) -> Iterator[progress.Advance]:
        with self._one_thread:
            self._bars.start()
            task = self._bars.add_task(label, total=total)
        try:
            yield lambda done: self._bars.advance(task, done)
        finally:
            with self._one_thread:
                self._bars.remove_task(task)
                if not self._bars.tasks:
                    self._bars.stop()


@contextmanager
def _lines(label: str, total: int | None) -> Iterator[progress.Advance]:
    count, due = 0, time.monotonic() + _LINE_SECONDS

    def advance(done: int) -> None:
        nonlocal count, due
        count += done
        if time.monotonic() >= due:
            due = time.monotonic() + _LINE_SECONDS
            err.print(f"{label}: {count:,}" + (f" of {total:,}" if total else ""))

    yield advance
