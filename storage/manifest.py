"""What is recorded of an artifact: how it was made, and what it holds."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, Field

from sumsift.storage.files import digest_of_value

FORMAT_VERSION = 1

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
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    build: str
    rerun: str | None = None  # the id of the run that forced this build
    digest: str
    files: dict[str, int]  # name → bytes
    stats: Stats = Field(alias="facts")  # its name in format 1
    packages: dict[str, str]
    created: str
    seconds: float


@cache
def package_versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}
