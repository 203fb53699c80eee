"""Results go to standard output; progress, notes and errors to standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from threading import Lock

from rich.console import Console, RenderableType
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)
from rich.segment import Segment, Segments
from rich.table import Column

from sumsift.core import progress
from sumsift.text.escapes import printable

# Users' text is never markup, and a message is never broken in the middle of a path.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def say(text: str) -> None:
    out.print(printable(text), soft_wrap=True)


def show(block: RenderableType, width: int) -> None:
    segments = out.render(block, out.options.update_width(min(width, out.width)))
    out.print(Segments(Segment(printable(each.text), each.style) for each in segments), crop=False)


def warn(message: str) -> None:
    err.print(printable(message), style="yellow")


def complain(message: str) -> None:
    err.print(f"Error: {printable(message)}", style="red")


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno > logging.INFO else None
        err.print(printable(record.getMessage()), style=style)


@contextmanager
def displayed() -> Iterator[None]:
    if isinstance(sys.stdout, TextIOWrapper):  # a terminal may lack a character of a user's text
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("sumsift")
    log.handlers, log.propagate = [_ToStandardError()], False
    log.setLevel(logging.INFO)
    with progress.shown_by(_Bars() if err.is_terminal else progress.as_lines(log.info)):
        yield


class _Bars:
    """Progress bars, which leave the screen when the work ends so that results stay in view."""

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
            task = self._bars.add_task(printable(label), total=total)
        try:
            yield lambda done: self._bars.advance(task, done)
        finally:
            with self._one_thread:
                self._bars.remove_task(task)
                if not self._bars.tasks:
                    self._bars.stop()
