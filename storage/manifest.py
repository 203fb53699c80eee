"""What is recorded of an artifact: how it was made, and what it holds."""

import errno
import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from sumsift.core.files import cached_digest, digest_of_value
from sumsift.core.parallel import in_parallel

FORMAT_VERSION = 1

# A folder of an artifact that no later stage reads. It is left out of the content digest.
DIAGNOSTICS = "about"

_PACKAGES = ("sumsift", "polars", "pyarrow", "numpy", "torch", "transformers", "rouge-score")

Stats = dict[str, Any]  # what a stage reports of its work, such as `rows` and `dropped`


class Recipe(BaseModel, frozen=True):
    """Everything that decides an artifact's content, and nothing else."""

    settings: dict[str, Any]  # with the stage's kind, its code version and any seed
    inputs: dict[str, list[str]]  # role → content digests

    @property
    def key(self) -> str:
        return digest_of_value(self.model_dump())


class Manifest(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """The record that commits a build. An older one has no `file_digests`."""

    format_version: int = FORMAT_VERSION
    recipe: Recipe
    build: str
    rerun: str | None = None  # the id of the run that forced this build
    digest: str  # of the content
    files: dict[str, int]  # name → bytes
    file_digests: dict[str, str] = {}
    stats: Stats = Field(alias="facts")  # its name in format 1
    packages: dict[str, str]
    created: str
    seconds: float

    def to_json(self) -> str:
        """The stored form, with a checksum, since stages and reports read its stats."""
        fields = json.loads(self.model_dump_json())
        return json.dumps(fields | {"checksum": digest_of_value(fields)}, indent=2)

    def damage_in(self, folder: Path) -> str | None:
        """How the folder's content differs from what was built, or None if it does not."""
        names = list(self.file_digests) or [name for name in self.files if _is_content(name)]
        try:
            found = file_digests(folder, names)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EIO):  # a permission is no reason to rebuild
                raise
            return "a file cannot be read"
        for name, digest in self.file_digests.items():
            if found[name] != digest:
                return f"{name} has changed"
        return None if content_digest(found) == self.digest else "a file has changed"


def file_digests(folder: Path, names: list[str]) -> dict[str, str]:
    return dict(zip(names, in_parallel(cached_digest, map(folder.joinpath, names)), strict=True))


def content_digest(digests: Mapping[str, str]) -> str:
    """The digest of an artifact, from those of its files."""
    return digest_of_value({name: digest for name, digest in digests.items() if _is_content(name)})


def _is_content(name: str) -> bool:
    return not name.startswith(f"{DIAGNOSTICS}/")


@cache
def package_versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}
