"""Tokenising a shard, once for every scorer and guard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sumsift.selection import hashing
from sumsift.selection.pieces import Pieces
from sumsift.selection.shard import Shard
from sumsift.selection.texts import MARK, Indices, offsets_of, spans, sums_between
from sumsift.text.scripts import all_spaced
from sumsift.text.words import word_count, words

_ROWS_AT_A_TIME = 256  # so that the arrays in between stay in the processor's cache
_TEXTS = ["document", "summary"]


def tokenise(shard: Shard) -> None:
    """Gives the words that `words` would. Its ids are its own, so it outdates no other shard."""
    pieces = Pieces()
    with pq.ParquetFile(shard.text, memory_map=True) as file:
        names = pl.DataFrame(file.read(["source", "id", "summary"], use_threads=False))
        batches = file.iter_batches(_ROWS_AT_A_TIME, columns=_TEXTS, use_threads=False)
        cut = [{name: pieces.cut(_spaced(batch[name])) for name in _TEXTS} for batch in batches]
    lexicon = _Lexicon.of(pieces.texts())
    documents, document_words = lexicon.spell([batch["document"] for batch in cut])
    summaries, summary_words = lexicon.spell([batch["summary"] for batch in cut])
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

    def spell(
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
