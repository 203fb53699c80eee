"""Many texts as one array of word ids, and the sums that scorers and guards take over it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sumsift.selection.hashing import ODD, Hashes

Indices = NDArray[np.int64]
Number = TypeVar("Number", bound=np.number)

MARK = np.uint64(2**63)  # set in the key of a punctuation mark, so that marks sort after words

_BLOCK_WORDS = 2**19


def offsets_of(lengths: NDArray[np.integer]) -> Indices:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> Indices:
    """The places from each start on, as many as its length, one run after another."""
    offsets = offsets_of(lengths)
    places = np.repeat(starts - offsets[:-1], lengths)
    places += np.arange(len(places))
    return places


def sums_between(offsets: Indices, values: NDArray[Number]) -> NDArray[Number]:
    sums, filled = np.zeros(len(offsets) - 1, values.dtype), np.diff(offsets) > 0
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=values.dtype)
    return sums


@dataclass(frozen=True)
class Texts:
    ids: NDArray[np.uint32]  # rows of the shard's vocabulary
    offsets: Indices  # text i is ids[offsets[i] : offsets[i + 1]]
    keys: Hashes  # of each id: a hash of the word, which is the same in every shard; sorted

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    def take(self, rows: Indices) -> Self:
        lengths = self.lengths[rows]
        ids = self.ids[spans(self.offsets[rows], lengths)]
        return replace(self, ids=ids, offsets=offsets_of(lengths))

    def head(self, words: int) -> Self:
        lengths = self.lengths.clip(max=words)
        ids = self.ids[spans(self.offsets[:-1], lengths)]
        return replace(self, ids=ids, offsets=offsets_of(lengths))

    def digests(self) -> Hashes:
        """A hash of each text's words, in any order."""
        parts = (sums_between(it.offsets, it.keys.take(it.ids)) for _, it in self.blocks())
        return np.concatenate(list(parts))

    def blocks(self) -> Iterator[tuple[slice, Self]]:
        """A few rows at a time, because small arrays are faster and their memory is reused."""
        ends = np.searchsorted(self.offsets, np.arange(_BLOCK_WORDS, len(self.ids), _BLOCK_WORDS))
        for start, end in pairwise([0, *np.unique([*ends, len(self)])]):
            offsets = self.offsets[start : end + 1]
            ids = self.ids[offsets[0] : offsets[-1]]
            yield slice(start, end), replace(self, ids=ids, offsets=offsets - offsets[0])

    def without_marks(self) -> Self:
        kept = np.flatnonzero(self.ids < int(np.searchsorted(self.keys, MARK)))
        return replace(self, ids=self.ids.take(kept), offsets=np.searchsorted(kept, self.offsets))

    def ngrams(self, n: int) -> Hashes:
        """A hash of the n words from each place on. Those that run past their text's end are 0."""
        keys = self.keys.take(self.ids)
        hashes = keys * ODD
        for step in range(1, n):
            hashes[:-step] += keys[step:]
            hashes *= ODD
        # A place that lies before a short text's start is just as near the end of an earlier one.
        past_end = (self.offsets[1:, None] - np.arange(1, n)).ravel()
        hashes[past_end[past_end >= 0]] = 0
        return hashes

    def bag(self) -> pl.DataFrame:
        """`row`, `id` and `count` of each distinct word of each text, in order of row."""
        bits = len(self.keys).bit_length()
        width = np.uint32 if len(self) << bits <= 2**32 else np.uint64  # half the sorting
        pairs = np.repeat((np.arange(len(self)) << bits).astype(width), self.lengths) | self.ids
        pairs.sort()
        starts = np.flatnonzero(np.concatenate([[True], pairs[1:] != pairs[:-1], [True]]))
        distinct = pairs.take(starts[:-1]) if len(pairs) else pairs
        columns = {
            "row": distinct >> bits,
            "id": distinct & ((1 << bits) - 1),
            "count": np.diff(starts)[: len(distinct)],
        }
        return pl.DataFrame(columns).cast(pl.UInt32).set_sorted("row")
