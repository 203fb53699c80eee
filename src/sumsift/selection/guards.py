"""Deduplication, which keeps copies out of training, where they would pass for learning.

Two documents are copies if they have the same words, or if one has half of the other's shingles.
Shingles that many documents share are boilerplate, such as a footer, and do not count.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sumsift.core.parallel import in_parallel, over_shards
from sumsift.core.settings import Settings
from sumsift.selection.arrays import Hashes, Indices, offsets_of, spans, sums_between
from sumsift.selection.hashing import HashIndex, of_sequences
from sumsift.selection.shard import Shard, lengths_of, sample_of, shards_at
from sumsift.selection.texts import Texts

_SHINGLE_WORDS, _NEAR = 6, 0.5

# A common shingle would pair every document with every other, so it lists only its first ones.
_MAX_POSTINGS = 8

_BOILERPLATE_DOCUMENTS = 5
_BOILERPLATE_SAMPLE = 5000  # documents
_LEAST_OWN = 0.04  # with a smaller share of its own, a document is one of many editions of a text
_LEAST_OWN_TO_SPLIT = 0.25  # more, since keeping two rows together loses neither
_NO_HASHES = np.empty(0, np.uint64)


class Guards(Settings):
    leaks: bool = True  # the pool's copies of validation and test documents are never trained on
    duplicates: bool = True  # a selection holds no two copies of a document
    overlap: bool = True  # copies between the target's own splits are reported


@dataclass(frozen=True)
class Shingles:
    """Documents as hashes of each six words in a row. Case and punctuation do not count."""

    hashes: (
        Hashes  # one for each word, and 0 where the shingle would pass the end or does not count
    )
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
        every = [cls(_NO_HASHES, np.zeros(1, np.int64), _NO_HASHES), *parts]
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

    def sizes(self) -> Indices:
        return sums_between(self.offsets, (self.hashes != 0).astype(np.int64))

    def without(self, boilerplate: Hashes, least_own: float = _LEAST_OWN) -> Self:
        """A document that has almost nothing else keeps its boilerplate."""
        if not len(boilerplate):
            return self
        own = replace(self, hashes=self.hashes.copy())
        own.hashes[HashIndex(boilerplate).find(self.hashes)[0]] = 0
        is_edition = np.repeat(own.sizes() < least_own * self.sizes(), np.diff(self.offsets))
        return replace(self, hashes=np.where(is_edition, self.hashes, own.hashes))

    def postings(self) -> tuple[Hashes, NDArray[np.uint32]]:
        """Each distinct pair of a shingle and a document that has it, in order of both."""
        rows = np.repeat(np.arange(len(self), dtype=np.uint32), np.diff(self.offsets))
        held = pl.DataFrame({"hash": self.hashes, "row": rows}).filter(pl.col("hash") != 0)
        hashes, rows = (it.to_numpy() for it in held.sort("hash", maintain_order=True))
        is_first = _changes(hashes) | _changes(rows)
        return hashes[is_first], rows[is_first]


class DuplicateIndex:
    """An inverted index from each shingle to the documents that have it."""

    def __init__(self, shingles: Shingles, *, min_postings: int = 1) -> None:
        hashes, self._postings = shingles.postings()
        self._sizes = np.bincount(self._postings, minlength=len(shingles))

        starts = np.flatnonzero(_changes(hashes))
        counts = np.diff(starts, append=len(hashes))
        wanted = counts >= min_postings
        self._starts, self._counts = starts[wanted], counts[wanted].clip(max=_MAX_POSTINGS)
        self._table = HashIndex(hashes[self._starts])
        self._digests = _numbered(shingles.digests, "original").unique("digest", keep="first")

    def search(self, shingles: Shingles) -> pl.DataFrame:
        """`row`, `original`, `exact` and `in_full` for each copy and each of its originals."""
        exact = _numbered(shingles.digests, "row").join(self._digests, on="digest").drop("digest")
        pairs = [
            exact.with_columns(in_full=True, exact=True),
            self._near(shingles).with_columns(exact=False),
        ]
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
        own = shingles.sizes()[pairs["row"].to_numpy()] if pairs.height else 1
        quoted = pairs["distinct"].to_numpy() / self._sizes[pairs["original"].to_numpy()]
        is_near = np.maximum(pairs["times"].to_numpy() / own, quoted) >= _NEAR
        return pairs.select("row", "original", in_full=pl.Series(quoted == 1)).filter(is_near)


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


def find_boilerplate(shingles: Shingles) -> Hashes:
    """The sorted shingles that many documents have. Exact copies count as one document."""
    hashes, _ = shingles.take(np.unique(shingles.digests, return_index=True)[1]).postings()
    values, counts = np.unique(hashes, return_counts=True)
    return values[counts >= _BOILERPLATE_DOCUMENTS]


def near_copies(shards: Sequence[Shard]) -> Indices:
    """Pairs of rows [pairs, 2], numbered across the shards, that must not be in two splits."""
    shingles = _shingles(shards)
    own = shingles.without(find_boilerplate(shingles), _LEAST_OWN_TO_SPLIT)
    pairs = DuplicateIndex(own, min_postings=2).search(own)
    return pairs.filter(pl.col("row") != pl.col("original")).select("row", "original").to_numpy()


def find_copies(originals: Sequence[Shard], among: Sequence[Shard]) -> pl.DataFrame:
    """`shard`, `row`, `source`, `id`, `copy_of` and `exact`, once for each copy."""
    shingles, ids = _shingles(originals), lengths_of(originals)["id"]
    searched = among if len(ids) else [shard.narrowed(np.arange(0)) for shard in among]
    pairs = _search(shingles, dict(enumerate(searched)), _NO_HASHES)

    # Only what made these documents look like copies can be boilerplate that matters.
    suspects = shards_at(among, pairs.unique(["shard", "row"]))
    matched = shingles.take(pairs["original"].unique().to_numpy())
    examples = Shingles.concat([matched, _shingles(sample_of(suspects, _BOILERPLATE_SAMPLE))])
    if len(boilerplate := find_boilerplate(examples)):
        numbered = dict(zip(pairs["shard"].unique().sort(), suspects, strict=True))
        # An original that many pages quote in full is no boilerplate.
        pairs = pl.concat([pairs.filter("in_full"), _search(shingles, numbered, boilerplate)])

    pairs = pairs.sort("shard", "row", ~pl.col("exact"), "original")
    pairs = pairs.unique(["shard", "row"], keep="first", maintain_order=True)
    names = lengths_of(shards_at(among, pairs) or [among[0].narrowed(np.arange(0))])
    copy_of = ids.gather(pairs["original"]).alias("copy_of")
    return pairs.select("shard", "row", names["source"], names["id"], copy_of, "exact")


def _search(originals: Shingles, shards: Mapping[int, Shard], boilerplate: Hashes) -> pl.DataFrame:
    """What `DuplicateIndex.search` gives, with `shard`. Rows count from the start of a shard."""
    index = DuplicateIndex(originals.without(boilerplate))

    def search(number: int) -> pl.DataFrame:
        shard = shards[number]
        pairs = pl.concat(
            index.search(Shingles.of(block).without(boilerplate)).with_columns(
                pl.col("row") + rows.start, shard=pl.lit(number, pl.Int64)
            )
            for rows, block in shard.documents().blocks()
        )
        return (
            pairs
            if shard.only is None
            else pairs.with_columns(row=shard.only[pairs["row"].to_numpy()])
        )

    return pl.concat(over_shards(search, list(shards)))


class DuplicateFilter:
    """Lets rows of the pool through, in the order that it is shown them, unless they are copies."""

    def __init__(self, pool: Sequence[Shard]) -> None:
        self._pool = pool
        self._admitted, self._boilerplate = Shingles.concat([]), _NO_HASHES

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        stored_order = rows.select(pl.arg_sort_by("shard", "row")).to_series().to_numpy()
        shingles = _shingles(shards_at(self._pool, rows)).take(np.argsort(stored_order))
        found = find_boilerplate(Shingles.concat([self._admitted, shingles]))
        self._boilerplate = np.union1d(self._boilerplate, found)
        own = shingles.without(self._boilerplate)
        index = DuplicateIndex(self._admitted.without(self._boilerplate))
        copies = index.search(own)["row"].to_numpy()
        new = np.setdiff1d(np.arange(rows.height), copies)
        new = new[deduplicate(own.take(new))]
        self._admitted = Shingles.concat([self._admitted, shingles.take(new)])
        return rows[new]


def _shingles(shards: Sequence[Shard]) -> Shingles:
    return Shingles.concat(in_parallel(lambda shard: Shingles.of(shard.documents()), shards))
