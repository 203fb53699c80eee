"""Splits and samples by seeded hashes, so that adding rows moves no old one."""

from collections.abc import Collection, Sequence
from hashlib import blake2b
from typing import Self

import polars as pl
from pydantic import Field, model_validator

from sumsift.core.errors import InputError, suggest
from sumsift.core.settings import Settings
from sumsift.corpus.fields import label
from sumsift.corpus.names import plain
from sumsift.text.words import words

_USUAL_GROUPS = ("patient", "mrn", "customer", "client", "thread", "case", "group")


class Shares(Settings):
    """How a target without splits is split. Rows beyond the three shares are left out."""

    train: float | None = Field(default=None, gt=0, lt=1)  # None takes the rest
    validation: float = Field(default=0.1, gt=0, lt=1)
    test: float = Field(default=0.1, ge=0, lt=1)  # 0 leaves one held-out split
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


def split_keys(rows: pl.DataFrame, groups: pl.Series | None = None) -> pl.Series:
    """What each row's split is drawn by: its group, or else its words, so that copies share it."""
    key = words(pl.col("document")).list.join(" ")
    return rows.select(key if groups is None else pl.coalesce(groups, key)).to_series()


def positions(keys: pl.Series, seed: int) -> pl.Series:
    """Where each row lies between 0 and 1. The lowest are held out."""
    return uniform(keys, f"split {seed}")


def assign_splits(
    rows: pl.DataFrame, given: Collection[str], shares: Shares, keys: pl.Series | None = None
) -> pl.Series:
    """Each row's split, or null. `given` names the splits that the whole corpus labels.

    A labelled row keeps its label, except that training rows supply a split the corpus lacks.
    Other rows never join a validation or test split that is given.
    """
    keys = split_keys(rows) if keys is None else keys
    position = pl.lit(positions(keys, shares.seed))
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


def usual_group_column(names: Sequence[str]) -> str | None:
    """The column that, by its name, says whose row it is or which thread it belongs to."""
    found = (column_named(names, group + end) for group in _USUAL_GROUPS for end in ("id", ""))
    return next(filter(None, found), None)


def column_named(names: Sequence[str], wanted: str) -> str | None:
    """Its name among a record's columns. As in a header, case and spacing do not count."""
    alike = [name for name in names if plain(name) == plain(wanted)]
    return wanted if wanted in names else alike[0] if len(alike) == 1 else None


def group_column(names: Sequence[str], wanted: str, key: str = "data.split.group_by") -> str:
    if not (found := column_named(names, wanted)):
        raise InputError(
            f"{key}: a file of the target has no column '{wanted}'. {suggest(wanted, names)}"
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
