"""The content-addressed store, which is sumsift's only cache.

KEY/BUILD/        an artifact's files, never changed once committed
KEY/current.json  its manifest: writing this one file commits the build
KEY/checkpoint/   work in progress, which survives a crash
KEY/rerun         the id of the last rerun, so that one that was cut off can go on
"""

import json
import shutil
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from sumsift import s3
from sumsift.errors import InputError
from sumsift.parallel import in_parallel
from sumsift.storage import locations
from sumsift.storage.files import digest_of_file, digest_of_value, sizes_in
from sumsift.storage.manifest import FORMAT_VERSION, Facts, Manifest, Recipe, package_versions
from sumsift.storage.s3_shelf import S3Shelf
from sumsift.storage.shelf import Confirm, LocalShelf, Shelf

# A folder of an artifact that no later stage reads. It is left out of the content digest.
ABOUT = "about"

MANIFEST, CHECKPOINT, _RERUN = "current.json", "checkpoint", "rerun"

Make = Callable[[Path, Path], Facts]  # is given the folders for its files and its checkpoints


@dataclass(frozen=True)
class Artifact:
    shelf: Shelf
    manifest: Manifest
    built_now: bool = False

    @property
    def key(self) -> str:
        return self.manifest.recipe.key

    @property
    def facts(self) -> Facts:
        return self.manifest.facts

    @property
    def folder(self) -> Path:
        """On this machine. From S3 it is fetched when it is first asked for."""
        return self.shelf.fetch(f"{self.key}/{self.manifest.build}")


@dataclass(frozen=True)
class Store:
    home: Path
    bucket: str | None = field(default_factory=locations.bucket)

    @property
    def place(self) -> str:
        """All that another process needs to open it."""
        return self.bucket or str(self.home)

    @classmethod
    def at(cls, place: str) -> "Store":
        return cls(locations.home(), place) if s3.is_address(place) else cls(Path(place), None)

    @property
    def shelf(self) -> Shelf:
        if self.bucket:
            return S3Shelf(s3.Address.parse(self.bucket), self.home / "cache")
        return LocalShelf(self.home / "store")

    def find(self, key: str, *, rerun: str | None = None) -> Artifact | None:
        """The artifact, unless it was never committed or has lost a file since.

        With the id of a rerun, only what that rerun built counts.
        """
        shelf = self.shelf
        try:
            fields = json.loads(shelf.read(f"{key}/{MANIFEST}") or b"")
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self.place} was written by a newer sumsift. Upgrade sumsift.")
            manifest = Manifest.model_validate(fields)
        except (json.JSONDecodeError, ValidationError):
            return None
        is_whole = manifest.files.items() <= shelf.sizes(f"{key}/{manifest.build}").items()
        return Artifact(shelf, manifest) if is_whole and rerun in (None, manifest.rerun) else None

    def obtain(self, recipe: Recipe, make: Make, *, rerun: str | None = None) -> Artifact:
        """The stored artifact, or the one that `make` writes now."""
        key, shelf = recipe.key, self.shelf
        if found := self.find(key, rerun=rerun):
            return found
        with shelf.locked(key) as confirm:
            if found := self.find(key, rerun=rerun):  # another run held the lock, and built it
                return found
            stale = {name.split("/")[0] for name in shelf.sizes(key) if "/" in name} - {CHECKPOINT}
            if current := self.find(key):  # it stays, because another run may be reading it
                stale.discard(current.manifest.build)
            begun = (shelf.read(f"{key}/{_RERUN}") or b"").decode()
            was_cut_off = begun and not (current and current.manifest.rerun == begun)
            if rerun and not was_cut_off:
                stale.add(CHECKPOINT)
            for folder in stale:
                shelf.remove(f"{key}/{folder}")
            if rerun:
                shelf.write(f"{key}/{_RERUN}", rerun)
            return _build(shelf, recipe, make, confirm, rerun)


def _build(
    shelf: Shelf, recipe: Recipe, make: Make, confirm: Confirm, rerun: str | None
) -> Artifact:
    key, build, started = recipe.key, uuid.uuid4().hex[:12], time.monotonic()
    out = shelf.root / key / build
    out.mkdir()
    try:
        with shelf.mirrored(f"{key}/{CHECKPOINT}", confirm) as checkpoints:
            facts = make(out, checkpoints)
        files = sizes_in(out)
        content = [name for name in files if not name.startswith(f"{ABOUT}/")]
        digests = in_parallel(digest_of_file, [out / name for name in content])
        manifest = Manifest(
            recipe=recipe,
            build=build,
            rerun=rerun,
            digest=digest_of_value(dict(zip(content, digests, strict=True))),
            files=files,
            facts=facts,
            packages=package_versions(),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - started, 3),
        )
        shelf.publish(f"{key}/{build}")
        confirm()
        shelf.write(f"{key}/{MANIFEST}", manifest.model_dump_json(indent=2))
    except BaseException:
        shutil.rmtree(out, ignore_errors=True)
        raise
    shelf.remove(f"{key}/{CHECKPOINT}")
    return Artifact(shelf, manifest, built_now=True)
