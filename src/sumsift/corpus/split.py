"""Splits and samples by seeded hashes, so that adding rows moves no old one."""

from collections.abc import Collection
from hashlib import blake2b
from typing import Self

import polars as pl
from pydantic import Field, model_validator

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
    """
    # Hashing the words, not the id, keeps the copies of one document in one split.
    key = words(pl.col("document")).list.join(" ")
    keys = rows.select(key if groups is None else pl.coalesce(groups, key)).to_series()
    draw = pl.lit(uniform(keys, f"split {shares.seed}"))
    held_out = shares.test + shares.validation
    drawn = (
        pl.when(draw < shares.test)
        .then(pl.lit("test"))
        .when(draw < held_out)
        .then(pl.lit("validation"))
        .when(draw < held_out + (shares.train or 1))
        .then(pl.lit("train"))
    )
    label = pl.col("split")
    fills_a_gap = (label == "train") & ~drawn.is_in(list(given))
    return rows.select(pl.when(label.is_null() | fills_a_gap).then(drawn).otherwise(label))[:, 0]


def sample(rows: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    """At most `limit` rows, in their order. A smaller sample lies within a larger one."""
    if limit is None:
        return rows
    return rows.filter(uniform(identities(rows), "sample").rank("ordinal") <= limit)
