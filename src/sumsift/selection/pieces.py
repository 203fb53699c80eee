"""Texts as numbered pieces. Few of the pieces are new, so little text is left to look at.

A piece in ASCII is one word or mark, with any space after it. A piece with other characters
reaches at most from space to space, and may hold several.
"""

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from sumsift.selection.hashing import distinct
from sumsift.selection.texts import Indices

_SLOT_BITS = 19


class Pieces:
    """Numbers the pieces through a cache of their hashes, with no loop over them.

    A piece that has lost its slot to another gets a second number, which does no harm.
    """

    def __init__(self) -> None:
        self._hashes = np.zeros(2**_SLOT_BITS, np.uint64)
        self._numbers = np.zeros(2**_SLOT_BITS, np.int32)
        self._texts = [pa.array([b""], pa.large_binary())]
        self._count = 1

    def cut(self, texts: pa.Array) -> tuple[NDArray[np.int32], Indices]:
        """The numbers of the pieces, and the offsets that part the texts among them."""
        _, offsets, content = texts.fill_null("").cast(pa.large_binary()).buffers()
        starts = np.frombuffer(offsets, np.int64, len(texts) + 1)
        is_cut = np.empty(starts[-1] + 1, bool)
        is_cut[1:-1] = _between_pieces(np.frombuffer(content, np.uint8, starts[-1]))
        is_cut[starts] = True
        cuts = np.flatnonzero(is_cut)
        buffers = [None, pa.py_buffer(cuts), content]
        pieces = pa.Array.from_buffers(pa.large_binary(), len(cuts) - 1, buffers)
        return self._number(pieces), np.searchsorted(cuts, starts)

    def texts(self) -> pl.Series:
        """The piece that each number stands for."""
        return pl.Series(pa.concat_arrays(self._texts)).cast(pl.String)

    def _number(self, pieces: pa.Array) -> NDArray[np.int32]:
        hashes = pl.Series(pieces).hash().to_numpy()
        slots = (hashes >> (64 - _SLOT_BITS)).view(np.int64)
        numbers: NDArray[np.int32] = self._numbers.take(slots)
        missed = np.flatnonzero(self._hashes.take(slots) != hashes)
        _, one_of_each, which = distinct(hashes[missed])
        new = missed[one_of_each]
        numbers[missed] = self._count + which
        self._hashes[slots[new]], self._numbers[slots[new]] = hashes[new], numbers[new]
        self._texts.append(pieces.take(new))
        self._count += len(new)
        return numbers


def _between_pieces(utf8: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """For each two neighbouring bytes. Bytes wrap around, so one comparison tests a range."""
    is_space, is_ascii = utf8 == ord(" "), utf8 < 128
    in_word = ((utf8 | 32) - ord("a") < 26) | (utf8 - ord("0") < 10) | (utf8 == ord("_"))
    is_edge = is_ascii[:-1] & is_ascii[1:] & ~(in_word[:-1] & in_word[1:]) & ~is_space[1:]
    return np.asarray(is_edge | is_space[:-1])
