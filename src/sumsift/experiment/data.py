"""The `data` section of an experiment."""

from os import PathLike, fspath
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from sumsift.corpus import generated
from sumsift.corpus.listing import at_home
from sumsift.corpus.names import SPLITS
from sumsift.corpus.part import PredictionReadOptions, ReadOptions
from sumsift.corpus.split import Shares
from sumsift.settings import OneOrMore, Settings


def _beside_the_file(path: str, info: ValidationInfo) -> str:
    if "://" in path or path.startswith(generated.PREFIX) or not info.context:
        return path
    return str(info.context["folder"] / at_home(path))


class Corpus(ReadOptions):
    """Written as a path, or as `path` with the names of its columns."""

    path: Annotated[str, Field(min_length=1), AfterValidator(_beside_the_file)]

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, given: Any) -> Any:
        fields = {"path": given} if isinstance(given, str | PathLike) else given
        if isinstance(fields, dict) and isinstance(path := fields.get("path"), PathLike):
            return fields | {"path": fspath(path)}
        return fields

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(exclude={"path"}))


class PredictionFile(Corpus, PredictionReadOptions):
    @property
    def reading(self) -> ReadOptions:
        return PredictionReadOptions(**self.model_dump(exclude={"path"}))


Corpora = Annotated[tuple[Corpus, ...], OneOrMore]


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
    split: Shares = Shares()

    @field_validator("target", mode="before")
    @classmethod
    def _whole_unless_by_split(cls, given: Any) -> Any:
        by_split = isinstance(given, dict) and "path" not in given
        return given if by_split or isinstance(given, Target) else {"whole": given}
