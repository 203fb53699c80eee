"""Notes that say "this process is alive". A lock beside each shows whether that is still true."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sumsift.storage.files import write_atomically

_GLANCE_SECONDS = 0.2  # another reader may hold the lock for a moment


@contextmanager
def announced(note: Path, text: str = "{}") -> Iterator[None]:
    note.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(_lock_of(note)):
        write_atomically(note, text)
        try:
            yield
        finally:
            forget(note)


def is_alive(note: Path) -> bool:
    if not note.exists():
        return False
    try:
        with FileLock(_lock_of(note), timeout=_GLANCE_SECONDS):
            return False
    except Timeout:
        return True


def is_abandoned(note: Path) -> bool:
    """Whether its writer was killed. One that ends in order takes its note away first."""
    return not is_alive(note) and note.exists()


def forget(note: Path) -> None:
    note.unlink(missing_ok=True)
    _lock_of(note).unlink(missing_ok=True)


def note_of_run(home: Path, flow_run: str) -> Path:
    return home / "running" / f"{flow_run}.json"


def notes_of_runs(home: Path) -> list[Path]:
    return sorted((home / "running").glob("*.json"))


def _lock_of(note: Path) -> Path:
    return note.with_suffix(".lock")
