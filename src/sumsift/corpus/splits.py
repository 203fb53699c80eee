"""Splits and samples by seeded hashes, so that adding rows moves no old one."""

from collections.abc import Collection, Sequence
from hashlib import blake2b
from typing import Self

import polars as pl
from pydantic import Field, model_validator

from sumsift.corpus.fields import label
from sumsift.corpus.names import plain
from sumsift.errors import InputError, suggest
from sumsift.settings import Settings
from sumsift.text.words import words


class Shares(Settings):
    """How a target without splits is split. Rows beyond the three shares are left out."""

    train: float | None = Field(default=None, gt=0, lt=1)  # None takes the rest
    validation: float = Field(default=0.1, gt=0, lt=1)
    test: float = Field(default=0.1, gt=0, lt=1)
    seed: int = 0
    group_by: str | None = Field(default=None, min_length=1, coerce_numbers_to_str=True)

    @model_validator(mode="after")
    def _fit_in_one(self) -> Self:
        held_out = self.validation + self.test
        if held_out >= 1 or round(held_out + (self.train or 0), 9) > 1:
            raise ValueError("the shares add up to more than there is. Lower one of them.")
        return self


def uniform(texts: pl.Series, salt: str) -> pl.Series:
    """A number in [0, 1) for each text. Unlike Polars' hash, it is the same in every version."""
    digests = (blake2b(f"{salt}\0{text}".encode(), digest_size=6).digest() for text in texts)
    return pl.Series([int.from_bytes(digest) / 2**48 for digest in digests], dtype=pl.Float64)


def identities(rows: pl.DataFrame) -> pl.Series:
    return rows.select(pl.concat_str("source", "id", separator="\0")).to_series()


def assign_splits(
    rows: pl.DataFrame, given: Collection[str], shares: Shares, groups: pl.Series | None = None
) -> pl.Series:
    """Each row's split, or null. `given` names the splits that the whole corpus labels.

    A labelled row keeps its label, except that training rows supply a split the corpus lacks.
    Other rows never join a validation or test split that is given.
    """
    # Hashing the words, not the id, keeps the copies of one document in one split.
    key = words(pl.col("document")).list.join(" ")
    keys = rows.select(key if groups is None else pl.coalesce(groups, key)).to_series()
    position = pl.lit(uniform(keys, f"split {shares.seed}"))
    held_out = shares.test + shares.validation
    sampled = (
        pl.when(position < shares.test)
        .then(pl.lit("test"))
        .when(position < held_out)
        .then(pl.lit("validation"))
        .when(position < held_out + (shares.train or 1))
        .then(pl.lit("train"))
    )
    label = pl.col("split")
    fills_a_gap = (label == "train") & ~sampled.is_in(list(given))
    is_closed = label.is_null() & sampled.is_in([split for split in given if split != "train"])
    chosen = (
        pl.when(is_closed).then(pl.lit("train")).when(label.is_null() | fills_a_gap).then(sampled)
    )
    return rows.select(chosen.otherwise(label))[:, 0]


def sample(rows: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    """At most `limit` rows, in their order. A smaller sample lies within a larger one."""
    if limit is None:
        return rows
    # By their text, since a source is a file's name and an id may be one.
    texts = rows.select(pl.concat_str("document", "summary", separator="\0", ignore_nulls=True))
    return rows.filter(uniform(texts.to_series(), "sample").rank("ordinal") <= limit)


def column_named(names: Sequence[str], wanted: str) -> str | None:
    """Its name among a record's columns. As in a header, case and spacing do not count."""
    alike = [name for name in names if plain(name) == plain(wanted)]
    return wanted if wanted in names else alike[0] if len(alike) == 1 else None


def group_column(names: Sequence[str], wanted: str) -> str:
    if not (found := column_named(names, wanted)):
        raise InputError(
            f"data.split.group_by: a file of the target has no column '{wanted}'. "
            f"{suggest(wanted, names)}"
        )
    return found


def groups_of(column: pl.Series) -> pl.Series:
    """Null for a row in no group. `P7 ` and `p7` are one patient, as are 7 and 7.0."""
    return label(column).str.strip_chars().str.to_lowercase()


class WholeGroups:
    """Refuses a group that the corpus's own labels divide, which no sampling can mend."""

    def __init__(self, column: str) -> None:
        self._column = column
        self._split_of: dict[str, str] = {}

    def check(self, groups: pl.Series, splits: pl.Series) -> None:
        pairs = pl.DataFrame({"group": groups, "split": splits}).drop_nulls()
        for group, split in pairs.unique(maintain_order=True).iter_rows():
            if (first := self._split_of.setdefault(group, split)) != split:
                raise InputError(
                    f"the target's own splits put rows whose {self._column} is '{group[:40]}' in "
                    f"both {first} and {split}. Mend them, remove group_by, or give the rows "
                    "without splits (split: '' beside path: ignores a column of them)."
                )
