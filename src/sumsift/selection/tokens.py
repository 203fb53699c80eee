"""Tokenising a shard, once for every scorer and guard.

Texts are cut into numbered pieces, and only the distinct pieces are split into words. A piece in
ASCII is one word or mark, with any space after it. Any other reaches at most from space to space.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sumsift.selection import hashing
from sumsift.selection.shard import Shard
from sumsift.selection.texts import MARK, Indices, offsets_of, spans, sums_between
from sumsift.text.scripts import all_spaced
from sumsift.text.words import word_count, words

_ROWS_AT_A_TIME = 256  # so that the arrays in between stay in the processor's cache
_SLOT_BITS = 19
_TEXTS = ["document", "summary"]


def tokenise(shard: Shard) -> None:
    """Gives the words that `words` would. Its ids are its own, so it outdates no other shard."""
    pieces = _Pieces()
    with pq.ParquetFile(shard.text, memory_map=True) as file:
        names = pl.DataFrame(file.read(["source", "id", "summary"], use_threads=False))
        batches = file.iter_batches(_ROWS_AT_A_TIME, columns=_TEXTS, use_threads=False)
        cut = [{name: pieces.cut(_spaced(batch[name])) for name in _TEXTS} for batch in batches]
    lexicon = _Lexicon.of(pieces.texts())
    documents, document_words = lexicon.encode([batch["document"] for batch in cut])
    summaries, summary_words = lexicon.encode([batch["summary"] for batch in cut])
    counts = np.zeros(lexicon.vocabulary.height, np.int64)
    np.add.at(counts, documents.values.to_numpy(), 1)
    lengths = names.select(
        "source",
        "id",
        document_words=document_words,
        summary_words=pl.when(pl.col("summary").is_not_null()).then(summary_words),
    ).to_arrow()
    shard.write(
        lengths.append_column("document", documents).append_column("summary", summaries),
        lexicon.vocabulary.with_columns(count=counts).to_arrow(),
    )


def _spaced(texts: pa.Array) -> pa.Array:
    given = pl.Series(texts)
    spaced = all_spaced(given)
    return texts if spaced is given else spaced.rechunk().to_arrow()


class _Pieces:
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
        _, one_of_each, which = hashing.distinct(hashes[missed])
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


@dataclass(frozen=True)
class _Lexicon:
    """The words of each piece."""

    vocabulary: pl.DataFrame  # `word` and `key`, in order of key
    ids: NDArray[np.uint32]
    starts: NDArray[np.int32]  # of each piece among the ids
    sizes: NDArray[np.int32]
    lengths: NDArray[np.int32]  # in which marks do not count

    @classmethod
    def of(cls, pieces: pl.Series) -> Self:
        piece = pl.col("piece")
        bare = piece.str.strip_chars()
        is_one_word = (piece.str.len_bytes() == piece.str.len_chars()) & (bare != "")
        found = pl.DataFrame({"piece": pieces}).select(
            words=pl.when(is_one_word)
            .then(pl.concat_list(bare.str.to_lowercase()))
            .otherwise(words(pl.when(~is_one_word).then(piece))),  # slow, but not on nulls
            length=word_count(piece),
        )
        lists = found["words"].rechunk().to_arrow()
        every = pl.Series("word", lists.flatten(), dtype=pl.String)
        is_mark = ~every.str.contains(r"\w").to_numpy()
        keys, places, ids = hashing.distinct((hashing.of_texts(every) >> 1) + is_mark * MARK)
        offsets = lists.offsets.to_numpy()
        return cls(
            pl.DataFrame({"word": every.gather(places), "key": keys}),
            ids.astype(np.uint32),
            (offsets[:-1] - offsets[0]).astype(np.int32),
            np.diff(offsets).astype(np.int32),
            found["length"].to_numpy().astype(np.int32),
        )

    def encode(
        self, batches: Sequence[tuple[NDArray[np.int32], Indices]]
    ) -> tuple[pa.LargeListArray, pl.Series]:
        """The texts as lists of word ids, and their lengths."""
        ids, sizes, lengths = [self.ids[:0]], [self.sizes[:0]], [self.lengths[:0]]
        for numbers, bounds in batches:
            pieces = numbers.astype(np.int64)
            of_pieces = self.sizes.take(pieces)
            ids.append(self.ids.take(spans(self.starts.take(pieces), of_pieces)))
            sizes.append(sums_between(bounds, of_pieces))
            lengths.append(sums_between(bounds, self.lengths.take(pieces)))
        offsets = offsets_of(np.concatenate(sizes))
        lists = pa.LargeListArray.from_arrays(offsets, np.concatenate(ids))
        return lists, pl.Series(np.concatenate(lengths))
