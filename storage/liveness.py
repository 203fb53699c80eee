"""Marker files that say "this process is alive". A lock beside each shows whether it still is."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sumsift.core.files import write_atomically

_PROBE_SECONDS = 0.2  # another reader may hold the lock for a moment


@contextmanager
def mark_alive(marker: Path, text: str = "{}") -> Iterator[None]:
    with FileLock(_lock_of(marker)):
        write_atomically(marker, text)
        try:
            yield
        finally:
            remove_marker(marker)


def is_alive(marker: Path) -> bool:
    if not marker.exists():
        return False
    try:
        with FileLock(_lock_of(marker), timeout=_PROBE_SECONDS):
            return False
    except Timeout:
        return True


def is_stale(marker: Path) -> bool:
    """Whether its writer was killed. One that ends normally removes its marker first."""
    return not is_alive(marker) and marker.exists()


def remove_marker(marker: Path) -> None:
    for file in (marker, _lock_of(marker)):
        # Windows removes no open file. What stays is harmless, because its lock will be free.
        with suppress(FileNotFoundError, PermissionError):
            file.unlink()


def run_marker(home: Path, flow_run: str) -> Path:
    return home / "running" / f"{flow_run}.json"


def holding_off_gc(home: Path) -> AbstractContextManager[None]:
    """Marks work outside a flow as a run, while which `gc` removes nothing."""
    return mark_alive(run_marker(home, str(uuid.uuid4())))


def run_markers(home: Path) -> list[Path]:
    return sorted((home / "running").glob("*.json"))


def _lock_of(marker: Path) -> Path:
    return marker.with_suffix(".lock")
