"""The types of the arrays that hold many texts, and arithmetic on their offsets."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Ids = NDArray[np.uint32]
Hashes = NDArray[np.uint64]
Number = TypeVar("Number", bound=np.number)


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
