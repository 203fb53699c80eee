"""Small chores beside the main work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread


@contextmanager
def repeated(
    chore: Callable[[], object], seconds: float, despite: type[Exception]
) -> Iterator[None]:
    """Do the chore in a thread, every so often, until the block ends."""
    ended = Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            with suppress(despite):
                chore()

    thread = Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
    thread.join()  # but not after a failure or Ctrl-C, which should be told at once
