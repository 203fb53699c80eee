"""Hashes of whole arrays. Unlike Polars' own, they are the same in every version."""

import numpy as np
import polars as pl
import pyarrow as pa

from sumsift.selection import compiled
from sumsift.selection.arrays import Hashes, Indices, offsets_of, spans
from sumsift.selection.compiled import ODD


def mixed(values: Hashes) -> Hashes:
    """Every bit of a result depends on every bit of its value. The constants are SplitMix64's."""
    values = values + ODD
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def of_sequences(items: Hashes, offsets: Indices) -> Hashes:
    """One hash for each run of items between two offsets. Order matters."""
    places = np.arange(len(items)) - np.repeat(offsets[:-1], np.diff(offsets))
    totals = np.zeros(len(items) + 1, np.uint64)
    np.cumsum(mixed(mixed(items) + places.view(np.uint64)), out=totals[1:])
    return mixed(np.diff(totals[offsets]))


def of_texts(texts: pl.Series) -> Hashes:
    """It reads eight bytes at a time, so each text is padded with zeros to a multiple of that."""
    _, offsets, content = texts.rechunk().to_arrow().cast(pa.large_binary()).buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1)
    starts = offsets_of((np.diff(bounds) + 7) // 8)
    padded = np.zeros(8 * starts[-1], np.uint8)
    padded[spans(8 * starts[:-1], np.diff(bounds))] = np.frombuffer(
        content or b"", np.uint8, bounds[-1]
    )
    return of_sequences(padded.view("<u8"), starts)


def distinct(hashes: Hashes) -> tuple[Hashes, Indices, Indices]:
    """The distinct hashes in order, a place of each, and which of them stands in each place."""
    values, which = np.unique(hashes, return_inverse=True)
    places = np.empty(len(values), np.int64)
    places[which] = np.arange(len(which))  # asking `unique` for them takes a far slower sort
    return values, places, which


class HashIndex:
    """Where hashes stand among sorted ones, found by their top bits."""

    def __init__(self, sorted_hashes: Hashes) -> None:
        self._hashes, self._bits = sorted_hashes, max(1, len(sorted_hashes).bit_length() - 2)
        tops, next_bits = np.divmod(sorted_hashes >> np.uint64(58 - self._bits), np.uint64(64))
        self._starts = offsets_of(np.bincount(tops.view(np.int64), minlength=2**self._bits)).astype(
            np.uint32
        )
        self._sieve = np.zeros(2**self._bits, np.uint64)
        np.bitwise_or.at(self._sieve, tops, np.uint64(1) << next_bits)

    def find(self, hashes: Hashes) -> tuple[Indices, Indices]:
        """Which of them are in the table, and the first place of each there."""
        return compiled.find(hashes, self._hashes, self._sieve, self._starts, self._bits)


def places_in(sorted_hashes: Hashes, hashes: Hashes) -> Indices:
    """The first place of each, or -1."""
    places = np.full(len(hashes), -1)
    if len(sorted_hashes):
        order = np.argsort(hashes)  # searching in order stays in the processor's cache
        wanted = hashes[order]
        found = np.searchsorted(sorted_hashes, wanted).clip(max=len(sorted_hashes) - 1)
        places[order] = np.where(sorted_hashes[found] == wanted, found, -1)
    return places
