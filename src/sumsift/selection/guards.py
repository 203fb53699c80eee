"""Deduplication, which keeps copies out of training, where they would pass for learning.

Two documents are copies if they have the same words, or if one has half of the other's shingles.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from sumsift.parallel import in_parallel, over_shards
from sumsift.selection.hashing import Hashes, HashIndex, of_sequences
from sumsift.selection.shard import Shard, lengths_of, shards_at
from sumsift.selection.texts import Indices, Texts, offsets_of, spans
from sumsift.settings import Settings

_SHINGLE_WORDS, _NEAR = 6, 0.5

# Boilerplate would pair every document with every other, so a shingle lists only its first ones.
_MAX_POSTINGS = 8


class Guards(Settings):
    leaks: bool = True  # the pool's copies of validation and test documents are never trained on
    duplicates: bool = True  # a selection holds no two copies of a document
    overlap: bool = True  # copies between the target's own splits are reported


@dataclass(frozen=True)
class Shingles:
    """Documents as hashes of each six words in a row. Case and punctuation do not count."""

    hashes: Hashes  # one for each word, and 0 where the shingle would pass the document's end
    offsets: Indices
    digests: Hashes  # one for each document

    @classmethod
    def of(cls, texts: Texts) -> Self:
        words = texts.without_marks()
        hashes, is_long = words.ngrams(_SHINGLE_WORDS), words.lengths >= _SHINGLE_WORDS
        digests, starts = np.empty(len(words), np.uint64), words.offsets[:-1][is_long]
        digests[is_long] = np.add.reduceat(hashes, starts) + np.bitwise_xor.reduceat(hashes, starts)
        short = words.take(np.flatnonzero(~is_long))
        digests[~is_long] = of_sequences(short.keys[short.ids], short.offsets)
        return cls(hashes, words.offsets, digests)

    @classmethod
    def concat(cls, parts: Iterable[Self]) -> Self:
        every = [cls(np.empty(0, np.uint64), np.zeros(1, np.int64), np.empty(0, np.uint64)), *parts]
        return cls(
            np.concatenate([part.hashes for part in every]),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in every])),
            np.concatenate([part.digests for part in every]),
        )

    def __len__(self) -> int:
        return len(self.digests)

    def take(self, rows: Indices) -> Self:
        lengths = np.diff(self.offsets)[rows]
        hashes = self.hashes[spans(self.offsets[rows], lengths)]
        return type(self)(hashes, offsets_of(lengths), self.digests[rows])


class DuplicateIndex:
    """An inverted index from each shingle to the documents that have it."""

    def __init__(self, shingles: Shingles, *, min_postings: int = 1) -> None:
        rows = np.repeat(np.arange(len(shingles), dtype=np.uint32), np.diff(shingles.offsets))
        held = pl.DataFrame({"hash": shingles.hashes, "row": rows}).filter(pl.col("hash") != 0)
        hashes, postings = (it.to_numpy() for it in held.sort("hash", maintain_order=True))
        is_first = _changes(hashes) | _changes(postings)
        hashes, self._postings = hashes[is_first], postings[is_first]
        self._sizes = np.bincount(self._postings, minlength=len(shingles))

        starts = np.flatnonzero(_changes(hashes))
        counts = np.diff(starts, append=len(hashes))
        wanted = counts >= min_postings
        self._starts, self._counts = starts[wanted], counts[wanted].clip(max=_MAX_POSTINGS)
        self._table = HashIndex(hashes[self._starts])
        self._digests = _numbered(shingles.digests, "original").unique("digest", keep="first")

    def search(self, shingles: Shingles) -> pl.DataFrame:
        """`row`, `original` and `exact` for each copy and each document that it copies."""
        exact = _numbered(shingles.digests, "row").join(self._digests, on="digest").drop("digest")
        pairs = [exact.with_columns(exact=True), self._near(shingles).with_columns(exact=False)]
        return pl.concat(pairs).unique(["row", "original"], keep="first").sort("row", "original")

    def _near(self, shingles: Shingles) -> pl.DataFrame:
        places, entries = self._table.find(shingles.hashes)
        rows = np.searchsorted(shingles.offsets, places, side="right") - 1
        shared = pl.DataFrame({"row": rows, "entry": entries}).group_by("row", "entry").len("times")
        counts = self._counts[shared["entry"].to_numpy()]
        postings = self._postings[spans(self._starts[shared["entry"].to_numpy()], counts)]
        pairs = (
            shared[np.repeat(np.arange(shared.height), counts)]
            .group_by("row", original=pl.lit(pl.Series(postings, dtype=pl.Int64)))
            .agg(pl.col("times").sum(), distinct=pl.len())
        )
        own = np.diff(shingles.offsets)[pairs["row"].to_numpy()] - _SHINGLE_WORDS + 1
        theirs = self._sizes[pairs["original"].to_numpy()]
        overlap = np.maximum(pairs["times"].to_numpy() / own, pairs["distinct"].to_numpy() / theirs)
        return pairs.filter(overlap >= _NEAR).select("row", "original")


def deduplicate(shingles: Shingles) -> Indices:
    """The rows that remain when each copy of an earlier remaining row is dropped."""
    kept = np.arange(len(shingles))
    while True:  # a second round finds the pairs that the limit on postings hid
        remaining = shingles.take(kept)
        pairs = DuplicateIndex(remaining, min_postings=2).search(remaining)
        copies = pairs.filter(pl.col("row") != pl.col("original")).select("row", "original")
        is_kept = np.ones(len(kept), bool)
        for earlier, later in sorted(map(sorted, copies.rows()), key=max):
            is_kept[later] &= not is_kept[earlier]
        if is_kept.all():
            return kept
        kept = kept[is_kept]


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it."""
    return np.concatenate([[True], values[1:] != values[:-1]])[: len(values)]


def _numbered(digests: Hashes, name: str) -> pl.DataFrame:
    return pl.DataFrame({name: np.arange(len(digests)), "digest": digests})


def find_copies(originals: Sequence[Shard], among: Sequence[Shard]) -> pl.DataFrame:
    """`shard`, `row`, `source`, `id`, `copy_of` and `exact`, once for each copy."""
    index, ids = DuplicateIndex(_shingles(originals)), lengths_of(originals)["id"]

    def find(numbered: tuple[int, Shard]) -> pl.DataFrame:
        number, shard = numbered
        suspects = shard if len(ids) else shard.narrowed(np.arange(0))
        pairs = pl.concat(
            index.search(Shingles.of(block)).with_columns(pl.col("row") + rows.start)
            for rows, block in suspects.documents().blocks()
        )
        pairs = pairs.sort("row", ~pl.col("exact"), "original")
        pairs = pairs.filter(pl.col("row").is_first_distinct())
        names = shard.lengths().select("source", "id")[pairs["row"]]
        copy_of = ids.gather(pairs["original"]).alias("copy_of")
        place = pl.lit(number, pl.Int64).alias("shard"), "row"
        return pairs.select(*place, *names, copy_of, "exact")

    return pl.concat(over_shards(find, list(enumerate(among))))


class DuplicateFilter:
    """Lets rows of the pool through, in the order that it is shown them, unless they are copies."""

    def __init__(self, pool: Sequence[Shard]) -> None:
        self._pool = pool
        self._admitted = Shingles.concat([])

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        stored_order = rows.select(pl.arg_sort_by("shard", "row")).to_series().to_numpy()
        shingles = _shingles(shards_at(self._pool, rows)).take(np.argsort(stored_order))
        copies = DuplicateIndex(self._admitted).search(shingles)["row"].to_numpy()
        new = np.setdiff1d(np.arange(rows.height), copies)
        new = new[deduplicate(shingles.take(new))]
        self._admitted = Shingles.concat([self._admitted, shingles.take(new)])
        return rows[new]


def _shingles(shards: Sequence[Shard]) -> Shingles:
    return Shingles.concat(in_parallel(lambda shard: Shingles.of(shard.documents()), shards))
