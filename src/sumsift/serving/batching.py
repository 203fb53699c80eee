"""The queue in which documents wait for the model, and are joined into batches."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Condition
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_GATHERING = 0.1  # seconds


class QueueError(Exception):
    """The queue is full, or closed."""


@dataclass(eq=False)
class _Ticket(Generic[Item, Result]):
    """The items of one request. Cancelling its future gives up those that still wait."""

    waiting: deque[Item]
    results: list[Result] = field(default_factory=list)
    future: Future[list[Result]] = field(default_factory=Future)

    def end(self, error: Exception | None = None) -> None:
        with suppress(InvalidStateError):  # it was cancelled
            self.future.set_exception(error) if error else self.future.set_result(self.results)


class Batcher(Generic[Item, Result]):
    """Any thread may `submit`, while one thread is in `run`."""

    def __init__(
        self, work: Callable[[list[Item]], list[Result]], batch_size: int, most_waiting: int
    ) -> None:
        self._work, self._batch_size, self._most_waiting = work, batch_size, most_waiting
        self._tickets: deque[_Ticket[Item, Result]] = deque()  # until they have ended
        self._changed, self._is_closed = Condition(), False

    @property
    def waiting(self) -> int:
        with self._changed:
            return sum(len(it.waiting) for it in self._tickets if not it.future.done())

    def submit(self, items: Sequence[Item]) -> Future[list[Result]]:
        ticket = _Ticket[Item, Result](deque(items))
        with self._changed:
            if self._is_closed:
                raise QueueError("The server is stopping.")
            if self.waiting + len(items) > self._most_waiting:
                raise QueueError(f"At most {self._most_waiting} documents can wait. Try again.")
            self._tickets.append(ticket)
            self._changed.notify()
        ticket.future.add_done_callback(lambda _: self._forget(ticket))
        return ticket.future

    def run(self) -> None:
        """Work until `close`."""
        clients = 0
        while batch := self._next_batch(clients):
            tickets = dict.fromkeys(ticket for ticket, _ in batch)
            self._answer(batch)
            with self._changed:
                clients = len({*tickets, *self._tickets})
            for ticket in tickets:
                if not ticket.waiting:
                    ticket.end()

    def close(self) -> None:
        """Refuse all that has not been answered."""
        with self._changed:
            self._is_closed, tickets = True, list(self._tickets)
            self._changed.notify()
        for ticket in tickets:
            ticket.end(QueueError("The server is stopping."))

    def _forget(self, ticket: _Ticket[Item, Result]) -> None:
        with self._changed:
            self._tickets.remove(ticket)

    def _next_batch(self, clients: int) -> list[tuple[_Ticket[Item, Result], Item]]:
        """The requests take turns, so that a large one does not hold up the small ones."""
        batch: list[tuple[_Ticket[Item, Result], Item]] = []
        with self._changed:
            # Those that were just answered tend to ask again at once. A lone one never waits.
            self._changed.wait_for(
                lambda: len(self._tickets) >= clients or self.waiting >= self._batch_size,
                _GATHERING,
            )
            while not (batch or self._is_closed):
                self._changed.wait_for(lambda: self._is_closed or self.waiting, timeout=1)
                while len(batch) < self._batch_size and self.waiting:
                    ticket = self._tickets[0]
                    self._tickets.rotate(-1)
                    if ticket.waiting and not ticket.future.done():
                        batch.append((ticket, ticket.waiting.popleft()))
        return batch

    def _answer(self, batch: Sequence[tuple[_Ticket[Item, Result], Item]]) -> None:
        """After a failure each request is tried alone, so that it fails no other."""
        try:
            results = self._work([item for _, item in batch])
        except Exception as error:
            tickets = list(dict.fromkeys(ticket for ticket, _ in batch))
            if not tickets[1:]:
                tickets[0].end(error)
                return
        else:
            for (ticket, _), result in zip(batch, results, strict=True):
                ticket.results.append(result)
            return
        for ticket in tickets:
            self._answer([pair for pair in batch if pair[0] is ticket])
