"""A corpus as a user names it: a path or rows, and how to read them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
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

from sumsift.core.errors import InputError
from sumsift.core.files import expand_user
from sumsift.core.home import home, made_private
from sumsift.core.settings import checked
from sumsift.corpus import generated, in_memory
from sumsift.corpus.schema import PredictionReadOptions, ReadOptions

CorpusLike = Any  # pandas and datasets are not dependencies, so their types cannot be named

# Its error must not quote it, as that of a missing file does.
_IS_PROSE = re.compile(r"\n|[^/\\]{256}|[.!?。](?<![./\\]\.)\s*$|(?:[^\s/\\]+ ){8}")


def _beside_the_file(path: str, info: ValidationInfo) -> str:
    if "://" in path or path.startswith(generated.PREFIX) or not info.context:
        return path
    return str(info.context["folder"] / expand_user(path))


def with_path(given: Any, name: str, folder: Callable[[], Path]) -> Any:
    """A corpus as a mapping with a path. Rows in memory are saved in the folder."""
    fields = dict(given) if isinstance(given, Mapping) else {"path": given}
    path = fields.get("path")
    if isinstance(path, list | tuple) or (in_memory.is_frame(path) and not isinstance(path, str)):
        path = in_memory.save(path, folder(), name)
    return fields | {"path": fspath(path)} if isinstance(path, str | PathLike) else given


def kept_frames() -> Path:
    """Where an experiment's rows are saved, since a later run or a worker reads them."""
    return made_private(home()) / "frames"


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
        return with_path(given, "frame", lambda: Path(_scratch().name))

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(exclude={"path"}))


class PredictionFile(Corpus, PredictionReadOptions):
    @property
    def options(self) -> ReadOptions:
        return PredictionReadOptions(**self.model_dump(exclude={"path"}))


@contextmanager
def for_one_call(given: CorpusLike) -> Iterator[Corpus]:
    """The corpus. Rows in memory are on disk only within the block, as a lasting process needs."""
    if isinstance(given, str) and _IS_PROSE.search(given) and not os.path.exists(given):  # noqa: PTH110
        raise InputError("a text is taken for a path, and there is no such file. Give [text].")
    with TemporaryDirectory(prefix="sumsift-") as scratch:
        try:
            given = with_path(given, "frame", lambda: Path(scratch))
        except ValueError as error:
            raise InputError(str(error)) from None
        yield checked(Corpus, given)
