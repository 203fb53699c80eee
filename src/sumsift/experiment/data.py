"""The `data` section of an experiment."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from sumsift.core.settings import Settings
from sumsift.corpus import in_memory
from sumsift.corpus.names import SPLITS
from sumsift.corpus.shards import read_column
from sumsift.corpus.source import Corpus, kept_frames, with_path
from sumsift.corpus.splits import Shares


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
        with_path(corpus, f"{role}-{number}" if number > 1 else role, kept_frames)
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
    corrections: Corpora = ()  # pairs that are always trained on
    split: Shares = Shares()

    @field_validator("target", mode="before")
    @classmethod
    def _whole_unless_by_split(cls, given: Any) -> Any:
        by_split = isinstance(given, dict) and "path" not in given
        return given if by_split or isinstance(given, Target) else {"whole": given}

    def corpora(self) -> list[Corpus]:
        target = (corpus for corpus, _ in self.target.corpora())
        return [*target, *self.pool, *self.unlabelled, *self.corrections]

    def has_test_split(self, target: Iterable[Path]) -> bool:
        """Whether the user has set one apart, given the shards that the target was read into."""
        labels = {label for shard in target for label in read_column(shard, "split").unique()}
        return bool(self.target.test) or labels > {"test"}

    def places(self) -> list[str]:
        """Where the corpora lie, spelt in one way however they were named."""
        return [it.path if "://" in it.path else os.path.normpath(it.path) for it in self.corpora()]
