"""The `data` section of an experiment."""

from collections.abc import Mapping
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from sumsift.corpus import generated, in_memory
from sumsift.corpus.discovery.files import expand_user
from sumsift.corpus.names import SPLITS
from sumsift.corpus.schema import PredictionReadOptions, ReadOptions
from sumsift.corpus.splits import Shares
from sumsift.home import home
from sumsift.settings import Settings


def _beside_the_file(path: str, info: ValidationInfo) -> str:
    if "://" in path or path.startswith(generated.PREFIX) or not info.context:
        return path
    return str(info.context["folder"] / expand_user(path))


def _with_path(given: Any, name: str, *, keep: bool) -> Any:
    """A corpus as a mapping with a path. Rows in memory are saved: in the home, if to be kept."""
    fields = dict(given) if isinstance(given, Mapping) else {"path": given}
    path = fields.get("path")
    if isinstance(path, list | tuple) or (in_memory.is_frame(path) and not isinstance(path, str)):
        path = in_memory.save(path, home() / "frames" if keep else Path(_scratch().name), name)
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
        return _with_path(given, "frame", keep=False)

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(exclude={"path"}))


class PredictionFile(Corpus, PredictionReadOptions):
    @property
    def options(self) -> ReadOptions:
        return PredictionReadOptions(**self.model_dump(exclude={"path"}))


def _corpora(given: Any, info: ValidationInfo) -> list[Any]:
    """One corpus or several, as a list. Rows in memory are named for their place in it."""
    if given is None:  # a key whose entries are all commented out
        return []
    is_by_name = isinstance(given, Mapping) and given and "path" not in given
    if is_by_name and all(map(in_memory.is_frame, given.values())):  # a `datasets.DatasetDict`
        given = list(given.values())
    is_file = info.context and info.context.get("is_file")  # there, `path` was forgotten
    if not isinstance(given, list | tuple) or (in_memory.is_records(given) and not is_file):
        given = [given]
    role = "target" if info.field_name == "whole" else str(info.field_name)
    return [
        _with_path(corpus, f"{role}-{number}" if number > 1 else role, keep=True)
        for number, corpus in enumerate(given, 1)
    ]


Corpora = Annotated[tuple[Corpus, ...], BeforeValidator(_corpora)]


class Target(Settings):
    """Written as a corpus, or as a corpus for each split."""

    whole: Corpora = ()
    train: Corpora = ()
    validation: Corpora = ()
    test: Corpora = ()

    @model_validator(mode="after")
    def _has_training_rows(self) -> Self:
        if not (self.whole or self.train):
            raise ValueError("the target needs a path, or the key 'train'.")
        return self

    def corpora(self) -> list[tuple[Corpus, str | None]]:
        """Each corpus, with the split that it is given for."""
        by_split = [(corpus, split) for split in SPLITS for corpus in getattr(self, split)]
        return [*((corpus, None) for corpus in self.whole), *by_split]


class Data(Settings):
    target: Target
    pool: Corpora = ()
    unlabelled: Corpora = ()  # documents of the target's kind, for a teacher to summarise
    split: Shares = Shares()

    @field_validator("target", mode="before")
    @classmethod
    def _whole_unless_by_split(cls, given: Any) -> Any:
        by_split = isinstance(given, dict) and "path" not in given
        return given if by_split or isinstance(given, Target) else {"whole": given}
