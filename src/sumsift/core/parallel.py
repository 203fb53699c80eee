"""Threads: work on several shards at once, and chores that repeat beside the main work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, islice
from threading import Event, Thread
from typing import TypeVar

import polars as pl

from sumsift.core import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in the order of the items. Only a few are held, however many there are."""
    rest = iter(items)
    if len(first := list(islice(rest, 2))) < 2:  # a thread would cost more than a small file does
        yield from map(work, first)
        return
    threads = pl.thread_pool_size()  # which honours a container's limits and POLARS_MAX_THREADS
    started: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as executor:
        for item in chain(first, rest):
            started.append(executor.submit(work, item))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def over_shards(work: Callable[[Item], Result], shards: Sequence[Item]) -> Iterator[Result]:
    """As `in_parallel`, with a progress bar."""
    with progress.bar("shards", len(shards)) as advance:
        for result in in_parallel(work, shards):
            advance(1)
            yield result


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
