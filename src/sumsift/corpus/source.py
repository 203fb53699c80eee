"""A corpus as a user names it: a path or rows, and how to read them."""

from collections.abc import Mapping
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    model_validator,
)

from sumsift.core.files import expand_user
from sumsift.core.home import home, made_private
from sumsift.corpus import generated, in_memory
from sumsift.corpus.schema import PredictionReadOptions, ReadOptions


def _beside_the_file(path: str, info: ValidationInfo) -> str:
    if "://" in path or path.startswith(generated.PREFIX) or not info.context:
        return path
    return str(info.context["folder"] / expand_user(path))


def with_path(given: Any, name: str, *, keep: bool) -> Any:
    """A corpus as a mapping with a path. Rows in memory are saved: in the home, if to be kept."""
    fields = dict(given) if isinstance(given, Mapping) else {"path": given}
    path = fields.get("path")
    if isinstance(path, list | tuple) or (in_memory.is_frame(path) and not isinstance(path, str)):
        folder = made_private(home()) / "frames" if keep else Path(_scratch().name)
        path = in_memory.save(path, folder, name)
    return fields | {"path": fspath(path)} if isinstance(path, str | PathLike) else given


@cache
def _scratch() -> TemporaryDirectory[str]:
    """A folder that is deleted when the process ends."""
    return TemporaryDirectory(prefix="sumsift-")


class Corpus(ReadOptions):
    """Written as a path, or as `path` with the names of its columns. Rows may replace the path."""

    path: Annotated[str, Field(min_length=1), AfterValidator(_beside_the_file)]

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, given: Any) -> Any:
        return with_path(given, "frame", keep=False)

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(exclude={"path"}))


class PredictionFile(Corpus, PredictionReadOptions):
    @property
    def options(self) -> ReadOptions:
        return PredictionReadOptions(**self.model_dump(exclude={"path"}))
