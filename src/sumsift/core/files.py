"""Paths, atomic writes, and digests of files and values."""

import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

PathLike = str | os.PathLike[str]

# A file changed twice within one tick of its clock looks unchanged, so young ones are always read.
_SETTLED_NS = 2_000_000_000
_MIN_CACHED_SIZE = 1 << 20  # bytes


def expand_user(path: PathLike) -> Path:
    """With `~` spelt out. Unlike pathlib, it takes `~draft.csv` for the name of a file."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which appears at `path` whole when the block ends, or not at all.

    It has the permissions of the file that it replaces, and is never open to more people.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    replaces = path.exists()
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if replaces else 0o666)) as file:
            if replaces:
                _copy_permissions(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(old: Path, new: Path) -> None:
    """Where the group or the mode cannot be set, the new file stays its owner's alone."""
    with suppress(OSError):
        if (group := old.stat().st_gid) != new.stat().st_gid:
            os.chown(new, -1, group)
        shutil.copystat(old, new)  # unlike copymode, it takes an access control list along
        os.utime(new)


def write_atomically(path: Path, text: str) -> None:
    with atomic_file(path) as file:
        file.write(text.encode())


def digest_of_value(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cached_digest(path: Path, cache: Path | None = None) -> str:
    """The digest of a file. This process reads it again only after it has changed.

    With a `cache` folder, that also holds for later processes, if the file is large.
    """
    status = path.stat()
    if time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return digest_of_file(path)
    state = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    if not cache or status.st_size < _MIN_CACHED_SIZE:
        return _digest_in_state(path, state)
    entry = cache / digest_of_value([str(path), *state])
    if not (entry.exists() and re.fullmatch(b"[0-9a-f]{64}", entry.read_bytes())):
        write_atomically(entry, digest_of_file(path))
    return entry.read_text(encoding="utf-8")


@lru_cache(maxsize=100_000)
def _digest_in_state(path: Path, state: tuple[int, ...]) -> str:
    return digest_of_file(path)


def sizes_in(folder: Path) -> dict[str, int]:
    """The size of each file in the folder or deeper, by its relative path."""
    sizes = {}
    for file in sorted(Path(place, name) for place, _, names in os.walk(folder) for name in names):
        with suppress(FileNotFoundError):  # another run has just cleared it away
            sizes[file.relative_to(folder).as_posix()] = file.stat().st_size
    return sizes
