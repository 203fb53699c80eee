"""The content-addressed store, which is sumsift's only cache.

KEY/BUILD/        an artifact's files, never changed once committed
KEY/current.json  its manifest: writing this one file commits the build
KEY/checkpoint/   work in progress, which survives a crash
KEY/rerun         the id of the last rerun, so that one that was interrupted can go on
"""

import json
import shutil
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from sumsift.core import s3
from sumsift.core.errors import InputError
from sumsift.core.files import digest_of_value, sizes_in
from sumsift.core.home import made_private
from sumsift.storage import locations
from sumsift.storage.backends.base import CheckLock, LocalBackend, StorageBackend
from sumsift.storage.backends.s3 import S3Backend
from sumsift.storage.manifest import (
    FORMAT_VERSION,
    Manifest,
    Recipe,
    Stats,
    content_digest,
    file_digests,
    package_versions,
)

MANIFEST, CHECKPOINT, _RERUN = "current.json", "checkpoint", "rerun"
_DAMAGED = ".damaged"  # in a build on S3, left by the machine that downloaded it

Make = Callable[[Path, Path], Stats]  # is given the folders for its files and its checkpoints


@dataclass(frozen=True)
class Artifact:
    """The stored result of a stage."""

    backend: StorageBackend
    manifest: Manifest
    built_now: bool = False

    @property
    def key(self) -> str:
        return self.manifest.recipe.key

    @property
    def stats(self) -> Stats:
        return self.manifest.stats

    @property
    def folder(self) -> Path:
        """The local folder of its files. From S3 they are fetched and checked on first use."""
        name = f"{self.key}/{self.manifest.build}"
        if not self.backend.is_remote:
            return self.backend.fetch(name)  # `Store.find` has checked it
        with FileLock(self.backend.root / f"{name}.lock"):  # processes share the local copy
            for _ in range(2):  # at first, only that copy may be damaged
                local = self.backend.fetch(name)
                if not (damage := self.manifest.damage_in(local)):
                    return local
                shutil.rmtree(local, ignore_errors=True)
        self.backend.write(f"{name}/{_DAMAGED}", "")
        raise InputError(
            f"{name} is damaged in the store: {damage}. `sumsift run` builds it again."
        )


@dataclass(frozen=True)
class Store:
    """Artifacts by their key, in the home or in a bucket."""

    home: Path
    bucket: str | None = field(default_factory=locations.bucket)

    def __post_init__(self) -> None:
        made_private(self.home)

    @property
    def place(self) -> str:
        """The path or address with which another process opens it."""
        return self.bucket or str(self.home)

    @classmethod
    def at(cls, place: str) -> "Store":
        return cls(locations.home(), place) if s3.is_address(place) else cls(Path(place), None)

    @property
    def backend(self) -> StorageBackend:
        if self.bucket:
            return S3Backend(self.home / "cache", s3.Address.parse(self.bucket))
        return LocalBackend(self.home / "store")

    def manifest(self, key: str) -> Manifest | None:
        """The manifest, unless it is missing or damaged. The artifact's files are not checked."""
        try:
            fields = json.loads(self.backend.read(f"{key}/{MANIFEST}") or b"")
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self.place} was written by a newer sumsift. Upgrade sumsift.")
            manifest = Manifest.model_validate(fields)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            return None
        checksum = fields.pop("checksum", None)  # an older manifest has none
        is_intact = checksum in (None, digest_of_value(fields)) and manifest.recipe.key == key
        return manifest if is_intact else None

    def find(self, key: str, *, rerun: str | None = None) -> Artifact | None:
        """The artifact, unless it was never committed or is damaged.

        With the id of a rerun, only what that rerun built counts.
        """
        manifest = self.manifest(key)
        if manifest and rerun in (None, manifest.rerun) and not self._damage(manifest):
            return Artifact(self.backend, manifest)
        return None

    def damage(self, key: str) -> str | None:
        """What is wrong with the artifact, or None if it is intact or was never committed."""
        if manifest := self.manifest(key):
            return self._damage(manifest)
        return (
            None if self.backend.read(f"{key}/{MANIFEST}") is None else "its manifest has changed"
        )

    def _damage(self, manifest: Manifest) -> str | None:
        backend, folder = self.backend, f"{manifest.recipe.key}/{manifest.build}"
        sizes = backend.sizes(folder)
        for name, size in manifest.files.items():
            if sizes.get(name) != size:
                return f"{name} has changed" if name in sizes else f"{name} is missing"
        if backend.is_remote:  # a look-up must not download it
            return "a file has changed" if _DAMAGED in sizes else None
        return manifest.damage_in(backend.fetch(folder))

    def obtain(self, recipe: Recipe, make: Make, *, rerun: str | None = None) -> Artifact:
        """The stored artifact, or the one that `make` writes now."""
        key, backend = recipe.key, self.backend
        if found := self.find(key, rerun=rerun):
            return found
        with backend.locked(key) as check_lock:
            current = self.find(key)
            if current and rerun in (None, current.manifest.rerun):  # another run has built it
                return current
            kept = {CHECKPOINT, current and current.manifest.build}  # another run may be reading it
            for folder in {name.split("/")[0] for name in backend.sizes(key) if "/" in name} - kept:
                backend.remove(f"{key}/{folder}")
            if rerun:
                # Only an interrupted rerun goes on from its checkpoint.
                last = (backend.read(f"{key}/{_RERUN}") or b"").decode(errors="replace")
                if not last or (current and current.manifest.rerun == last):
                    backend.remove(f"{key}/{CHECKPOINT}")
                backend.write(f"{key}/{_RERUN}", rerun)
            return _build(backend, recipe, make, check_lock, rerun)


def _build(
    backend: StorageBackend, recipe: Recipe, make: Make, check_lock: CheckLock, rerun: str | None
) -> Artifact:
    key, build, started = recipe.key, uuid.uuid4().hex[:12], time.monotonic()
    out = backend.root / key / build
    out.mkdir()
    try:
        with backend.mirrored(f"{key}/{CHECKPOINT}", check_lock) as checkpoints:
            stats = make(out, checkpoints)
        files = sizes_in(out)
        digests = file_digests(out, list(files))
        manifest = Manifest(
            recipe=recipe,
            build=build,
            rerun=rerun,
            digest=content_digest(digests),
            files=files,
            file_digests=digests,
            stats=stats,
            packages=package_versions(),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - started, 3),
        )
        backend.upload(f"{key}/{build}")
        check_lock()
        backend.write(f"{key}/{MANIFEST}", manifest.to_json())
    except BaseException:
        shutil.rmtree(out, ignore_errors=True)
        raise
    backend.remove(f"{key}/{CHECKPOINT}")
    return Artifact(backend, manifest, built_now=True)
