"""The content-addressed store, which is sumsift's only cache.

KEY/BUILD/        an artifact's files, never changed once committed
KEY/current.json  its manifest: writing this one file commits the build
KEY/checkpoint/   work in progress, which survives a crash
"""

import json
import logging
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from sumsift.errors import InputError
from sumsift.parallel import in_parallel
from sumsift.storage.files import digest_of_file, digest_of_value, write_atomically
from sumsift.storage.manifest import FORMAT_VERSION, Facts, Manifest, Recipe, package_versions

# A folder of an artifact that no later stage reads. It is left out of the content digest.
ABOUT = "about"

_MANIFEST, _CHECKPOINT = "current.json", "checkpoint"
_SILENT_SECONDS = 2  # of waiting for a lock

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Artifact:
    folder: Path
    manifest: Manifest
    built_now: bool = False

    @property
    def key(self) -> str:
        return self.manifest.recipe.key

    @property
    def facts(self) -> Facts:
        return self.manifest.facts


@dataclass(frozen=True)
class Store:
    home: Path

    def find(self, key: str) -> Artifact | None:
        """The artifact, unless it was never committed or has lost a file since."""
        path = self._folder(key) / _MANIFEST
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer sumsift. Upgrade sumsift.")
            manifest = Manifest.model_validate(fields)
        except (FileNotFoundError, json.JSONDecodeError, ValidationError):
            return None
        folder = path.with_name(manifest.build)
        is_whole = folder.is_dir() and manifest.files.items() <= _sizes(folder).items()
        return Artifact(folder, manifest) if is_whole else None

    def obtain(
        self, recipe: Recipe, make: Callable[[Path, Path], Facts], *, again: bool = False
    ) -> Artifact:
        """The stored artifact, or the one that `make(out, checkpoints)` writes now."""
        if not again and (found := self.find(recipe.key)):
            return found
        folder = self._folder(recipe.key)
        with _locked(folder):
            found = self.find(recipe.key)
            if found and not again:  # another run held the lock, and built it
                return found
            # The current build stays, because another run may be reading it.
            kept = {found.manifest.build} if found else set()
            _remove_folders(folder, but=kept if again else kept | {_CHECKPOINT})
            return _build(folder, recipe, make)

    def _folder(self, key: str) -> Path:
        return self.home / "store" / key


def _build(folder: Path, recipe: Recipe, make: Callable[[Path, Path], Facts]) -> Artifact:
    out, started = folder / uuid.uuid4().hex[:12], time.monotonic()
    out.mkdir()
    try:
        facts = make(out, folder / _CHECKPOINT)
        files = _sizes(out)
        content = [name for name in files if not name.startswith(f"{ABOUT}/")]
        digests = in_parallel(digest_of_file, [out / name for name in content])
        manifest = Manifest(
            recipe=recipe,
            build=out.name,
            digest=digest_of_value(dict(zip(content, digests, strict=True))),
            files=files,
            facts=facts,
            packages=package_versions(),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - started, 3),
        )
        write_atomically(folder / _MANIFEST, manifest.model_dump_json(indent=2))
    except BaseException:
        shutil.rmtree(out, ignore_errors=True)
        raise
    shutil.rmtree(folder / _CHECKPOINT, ignore_errors=True)
    return Artifact(out, manifest, built_now=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The operating system frees this lock when its holder dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(timeout=_SILENT_SECONDS)
    except Timeout:
        log.info("Waiting for another run that is building the same stage.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _remove_folders(folder: Path, but: set[str]) -> None:
    for path in folder.iterdir():
        if path.is_dir() and path.name not in but:
            shutil.rmtree(path)


def _sizes(folder: Path) -> dict[str, int]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
