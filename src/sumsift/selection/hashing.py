"""Hashes of whole arrays. Unlike Polars' own, they are the same in every version."""

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

ODD = np.uint64(0x9E3779B97F4A7C15)  # the golden ratio's bits; a product's top bits depend on all


def mixed(values: Hashes) -> Hashes:
    """Every bit of a result depends on every bit of its value. The constants are SplitMix64's."""
    values = values + ODD
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def of_sequences(items: Hashes, offsets: NDArray[np.int64]) -> Hashes:
    """One hash for each run of items between two offsets. Order matters."""
    places = np.arange(len(items)) - np.repeat(offsets[:-1], np.diff(offsets))
    totals = np.zeros(len(items) + 1, np.uint64)
    np.cumsum(mixed(mixed(items) + places.view(np.uint64)), out=totals[1:])
    return mixed(np.diff(totals[offsets]))


def of_texts(texts: pl.Series) -> Hashes:
    """It reads eight bytes at a time, so each text is padded with zeros to a multiple of that."""
    zeros = pl.Series([bytes(count).decode() for count in range(8)])
    padded = texts + zeros.gather(-texts.str.len_bytes().cast(pl.Int64) % 8)
    _, offsets, content = padded.rechunk().to_arrow().cast(pa.large_binary()).buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1) // 8
    return of_sequences(np.frombuffer(content or b"", "<u8", bounds[-1]), bounds)


def distinct(hashes: Hashes) -> tuple[Hashes, NDArray[np.int64], NDArray[np.int64]]:
    """The distinct hashes in order, a place of each, and which of them stands in each place."""
    values, which = np.unique(hashes, return_inverse=True)
    places = np.empty(len(values), np.int64)
    places[which] = np.arange(len(which))  # asking `unique` for them takes a far slower sort
    return values, places, which


class HashIndex:
    """Where hashes stand among sorted ones. A sieve spares most of the absent ones the search."""

    def __init__(self, sorted_hashes: Hashes) -> None:
        self._hashes = sorted_hashes
        bits = max(len(sorted_hashes).bit_length() + 1, 10)
        self._shift = np.uint64(64 - bits)
        self._sieve = np.zeros(2**bits, np.uint8)  # in bits, to stay in the processor's cache
        np.bitwise_or.at(self._sieve, *self._marks(sorted_hashes))

    def find(self, hashes: Hashes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Which of them are in the table, and the first place of each there."""
        slots, marks = self._marks(hashes)
        passed = np.flatnonzero(self._sieve.take(slots) & marks == marks)
        places = places_in(self._hashes, hashes[passed])
        return passed[places >= 0], places[places >= 0]

    def _marks(self, hashes: Hashes) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        """Each hash's byte of the sieve, and two bits of that byte."""
        byte, one = (hashes >> np.uint64(24)).astype(np.uint8), np.uint8(1)
        marks = np.asarray((one << (byte & 7)) | (one << (byte >> 5)), np.uint8)
        return (hashes >> self._shift).view(np.int64), marks


def places_in(sorted_hashes: Hashes, hashes: Hashes) -> NDArray[np.int64]:
    """The first place of each, or -1."""
    places = np.full(len(hashes), -1)
    if len(sorted_hashes):
        order = np.argsort(hashes)  # searching in order stays in the processor's cache
        wanted = hashes[order]
        found = np.searchsorted(sorted_hashes, wanted).clip(max=len(sorted_hashes) - 1)
        places[order] = np.where(sorted_hashes[found] == wanted, found, -1)
    return places
