"""Where a store's files lie. Names are relative paths with slashes."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from sumsift.storage.files import sizes_in, write_atomically

LOCK = "lock"
WAITING = "Waiting for another run that is building the same stage."
_SILENT_SECONDS = 2  # of waiting for a lock

Confirm = Callable[[], None]  # raises unless the lock is still held

log = logging.getLogger(__name__)


class BusyError(Exception):
    """Another process holds the lock."""


class StorageBackend(Protocol):
    @property
    def root(self) -> Path:
        """The local folder in which things are built and read."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, text: str) -> None:
        """A reader sees all of the old content, or all of the new."""

    def sizes(self, folder: str) -> dict[str, int]:
        """Of every file in the folder or deeper."""

    def remove(self, folder: str) -> None: ...

    def fetch(self, folder: str) -> Path:
        """A folder that never changes, below `root`."""

    def publish(self, folder: str) -> None:
        """The opposite of `fetch`."""

    def locked(self, folder: str, *, wait: bool = True) -> AbstractContextManager[Confirm]:
        """A lock that does not outlive its holder."""

    def mirrored(self, folder: str, confirm: Confirm) -> AbstractContextManager[Path]:
        """A folder below `root` whose checkpoints survive the loss of this machine."""


@dataclass(frozen=True)
class LocalBackend:
    root: Path

    def read(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, text: str) -> None:
        write_atomically(self.root / name, text)

    def sizes(self, folder: str) -> dict[str, int]:
        return sizes_in(self.root / folder)

    def remove(self, folder: str) -> None:
        shutil.rmtree(self.root / folder, ignore_errors=True)

    def fetch(self, folder: str) -> Path:
        return self.root / folder

    def publish(self, folder: str) -> None:
        pass  # it was built in its place

    @contextmanager
    def locked(self, folder: str, *, wait: bool = True) -> Iterator[Confirm]:
        """The operating system frees this lock when its holder dies."""
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / folder / LOCK)
        try:
            lock.acquire(timeout=_SILENT_SECONDS if wait else 0)
        except Timeout:
            if not wait:
                raise BusyError from None
            log.info(WAITING)
            lock.acquire()
        try:
            yield lambda: None
        finally:
            lock.release()

    def mirrored(self, folder: str, confirm: Confirm) -> AbstractContextManager[Path]:
        return nullcontext(self.root / folder)
