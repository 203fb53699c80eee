"""Finding copies: documents with the same words, or of which one has half the other's runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from sumsift.selection.hashing import Hashes, Table, of_sequences
from sumsift.selection.texts import Indices, Texts, offsets_of, spans

RUN_WORDS, NEAR = 6, 0.5

# Boilerplate would pair every document with every other, so a run names only its first holders.
_HOLDERS = 8


@dataclass(frozen=True)
class Runs:
    """Documents as hashes of their runs of six words. Case and punctuation do not count."""

    hashes: Hashes  # one for each word, and 0 where the run would pass the document's end
    offsets: Indices
    wholes: Hashes  # one for each document

    @classmethod
    def of(cls, texts: Texts) -> Self:
        words = texts.without_marks()
        hashes, is_long = words.ngrams(RUN_WORDS), words.lengths >= RUN_WORDS
        wholes, starts = np.empty(len(words), np.uint64), words.offsets[:-1][is_long]
        wholes[is_long] = np.add.reduceat(hashes, starts) + np.bitwise_xor.reduceat(hashes, starts)
        short = words.take(np.flatnonzero(~is_long))
        wholes[~is_long] = of_sequences(short.keys[short.ids], short.offsets)
        return cls(hashes, words.offsets, wholes)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        nothing = cls(np.empty(0, np.uint64), np.zeros(1, np.int64), np.empty(0, np.uint64))
        every = [nothing, *parts]
        return cls(
            np.concatenate([part.hashes for part in every]),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in every])),
            np.concatenate([part.wholes for part in every]),
        )

    def __len__(self) -> int:
        return len(self.wholes)

    def take(self, rows: Indices) -> Self:
        lengths = np.diff(self.offsets)[rows]
        hashes = self.hashes[spans(self.offsets[rows], lengths)]
        return type(self)(hashes, offsets_of(lengths), self.wholes[rows])


class Originals:
    """An index of documents, in which the originals of others are looked up."""

    def __init__(self, runs: Runs, *, least_holders: int = 1) -> None:
        rows = np.repeat(np.arange(len(runs), dtype=np.uint32), np.diff(runs.offsets))
        held = (
            pl.DataFrame({"hash": runs.hashes, "row": rows})
            .filter(pl.col("hash") != 0)
            .sort("hash", maintain_order=True)
        )
        hashes, holders = held["hash"].to_numpy(), held["row"].to_numpy()
        is_first = _changes(hashes) | _changes(holders)
        hashes, self._holders = hashes[is_first], holders[is_first]
        self._sizes = np.bincount(self._holders, minlength=len(runs))

        starts = np.flatnonzero(_changes(hashes))
        counts = np.diff(starts, append=len(hashes))
        wanted = counts >= least_holders
        self._starts, self._counts = starts[wanted], counts[wanted].clip(max=_HOLDERS)
        self._table = Table(hashes[self._starts])
        self._wholes = _numbered(runs.wholes, "original").unique("whole", keep="first")

    def of(self, runs: Runs) -> pl.DataFrame:
        """`row`, `original` and `exact` for each copy and each document that it copies."""
        exact = _numbered(runs.wholes, "row").join(self._wholes, on="whole").drop("whole")
        pairs = [exact.with_columns(exact=True), self._near(runs).with_columns(exact=False)]
        return pl.concat(pairs).unique(["row", "original"], keep="first").sort("row", "original")

    def _near(self, runs: Runs) -> pl.DataFrame:
        places, entries = self._table.find(runs.hashes)
        rows = np.searchsorted(runs.offsets, places, side="right") - 1
        shared = pl.DataFrame({"row": rows, "entry": entries}).group_by("row", "entry").len("times")
        counts = self._counts[shared["entry"].to_numpy()]
        holders = self._holders[spans(self._starts[shared["entry"].to_numpy()], counts)]
        pairs = (
            shared[np.repeat(np.arange(shared.height), counts)]
            .group_by("row", original=pl.lit(pl.Series(holders, dtype=pl.Int64)))
            .agg(pl.col("times").sum(), distinct=pl.len())
        )
        own = np.diff(runs.offsets)[pairs["row"].to_numpy()] - RUN_WORDS + 1
        theirs = self._sizes[pairs["original"].to_numpy()]
        is_near = (pairs["times"] >= pl.Series(NEAR * own)) | (
            pairs["distinct"] >= pl.Series(NEAR * theirs)
        )
        return pairs.filter(is_near).select("row", "original")


def first_of_their_kind(runs: Runs) -> Indices:
    """The rows that remain when each copy of an earlier remaining row is dropped."""
    kept = np.arange(len(runs))
    while True:  # a second round finds the pairs that the limit on holders hid
        remaining = runs.take(kept)
        pairs = Originals(remaining, least_holders=2).of(remaining)
        both = "row", "original"
        ordered = pairs.select(later=pl.max_horizontal(both), earlier=pl.min_horizontal(both))
        is_kept = np.ones(len(kept), bool)
        for later, earlier in (
            ordered.filter(pl.col("later") > pl.col("earlier")).sort("later").rows()
        ):
            is_kept[later] &= not is_kept[earlier]
        if is_kept.all():
            return kept
        kept = kept[is_kept]


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it."""
    return np.concatenate([[True], values[1:] != values[:-1]])[: len(values)]


def _numbered(wholes: Hashes, name: str) -> pl.DataFrame:
    return pl.DataFrame({name: np.arange(len(wholes)), "whole": wholes})
