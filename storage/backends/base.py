"""The interface of a storage backend, and the backend for a local disk."""

import logging
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from filelock import FileLock, Timeout

from sumsift.core.files import sizes_in, write_atomically

LOCK = "lock"
WAITING = "Waiting for another run that is building the same stage."
_SILENT_SECONDS = 2  # of waiting for a lock

CheckLock = Callable[[], None]  # raises unless the lock is still held


class BusyError(Exception):
    """Another process holds the lock."""


@dataclass(frozen=True)
class StorageBackend(ABC):
    """The place where a store keeps its files. Names are relative paths with slashes."""

    is_remote: ClassVar[bool] = False  # whether `root` is only a cache

    root: Path  # the local folder in which artifacts are built and read

    @abstractmethod
    def read(self, name: str) -> bytes | None:
        """The content of a file, or None if there is no such file."""

    @abstractmethod
    def write(self, name: str, text: str) -> None:
        """Write atomically: a reader sees all of the old content, or all of the new."""

    @abstractmethod
    def sizes(self, folder: str) -> dict[str, int]:
        """The size of every file in the folder or deeper."""

    def remove(self, folder: str) -> None:
        shutil.rmtree(self.root / folder, ignore_errors=True)

    def fetch(self, folder: str) -> Path:
        """The local copy of a folder that never changes."""
        return self.root / folder

    def upload(self, folder: str) -> None:  # noqa: B027
        """Store a folder that was built below `root`."""

    def mirrored(self, folder: str, check_lock: CheckLock) -> AbstractContextManager[Path]:
        """A local folder whose checkpoints are as safe as the store."""
        return nullcontext(self.root / folder)

    @contextmanager
    def locked(self, folder: str, *, wait: bool = True) -> Iterator[CheckLock]:
        """A lock that does not outlive its holder."""
        lock = FileLock(self.root / folder / LOCK)
        try:
            lock.acquire(timeout=_SILENT_SECONDS if wait else 0)
        except Timeout:
            if not wait:
                raise BusyError from None
            logging.getLogger(__name__).info(WAITING)
            lock.acquire()
        try:
            yield lambda: None
        finally:
            lock.release()


class LocalBackend(StorageBackend):
    def read(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, text: str) -> None:
        write_atomically(self.root / name, text)

    def sizes(self, folder: str) -> dict[str, int]:
        return sizes_in(self.root / folder)
