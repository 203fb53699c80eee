"""Tokenising a shard, once for every scorer and guard.

One pass over the bytes cuts the texts into numbered pieces. Only the distinct pieces are then
split into words, by the expression that defines a word in every script.
"""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.selection import compiled, hashing
from sumsift.selection.arrays import Ids, Indices, offsets_of, spans
from sumsift.selection.shard import Shard
from sumsift.selection.texts import MARK
from sumsift.text.scripts import all_spaced
from sumsift.text.words import word_count, words

_BYTES_A_SLOT = 128  # of text, for the first try: most pools have far fewer distinct pieces
_FEWEST_BITS = 17  # a small text has more for its size


def tokenise(shard: Shard) -> None:
    """Gives the words that `words` would. Its ids are its own, so it outdates no other shard."""
    with pq.ParquetFile(shard.text, memory_map=True) as file:
        table = file.read(["source", "id", "document", "summary"], use_threads=False)
    rows, texts = table.num_rows, [*table["document"].chunks, *table["summary"].chunks]
    pieces, offsets, distinct = _cut([_spaced(chunk) for chunk in texts])
    has_summary, table = table["summary"].is_valid().to_numpy(), table.select(["source", "id"])
    del texts  # which leaves room for the ids
    vocabulary, word_ids, word_offsets, word_counts = _words_of(distinct)
    ids, offsets, lengths = compiled.expand(pieces, offsets, word_ids, word_offsets, word_counts)

    middle = offsets[rows]
    columns = {
        "source": table["source"].cast(pa.large_string()),
        "id": table["id"].cast(pa.large_string()),
        "document_words": pa.array(lengths[:rows], pa.int32()),
        "summary_words": pa.array(lengths[rows:], pa.int32(), mask=~has_summary),
        "document": pa.LargeListArray.from_arrays(offsets[: rows + 1], ids[:middle]),
        "summary": pa.LargeListArray.from_arrays(offsets[rows:] - middle, ids[middle:]),
    }
    counts = np.zeros(vocabulary.height, np.int64)
    np.add.at(counts, ids[:middle], 1)
    shard.write(pa.table(columns), vocabulary.with_columns(count=counts).to_arrow())


def _spaced(texts: pa.Array) -> pa.Array:
    given = pl.Series(texts)
    spaced = all_spaced(given)
    texts = texts if spaced is given else spaced.rechunk().to_arrow()
    return texts.fill_null("").cast(pa.large_string())


def _cut(chunks: list[pa.Array]) -> tuple[Ids, Indices, pl.Series]:
    """The texts as numbers of pieces, their offsets, and the piece that each number stands for."""
    texts = pa.concat_arrays([pa.array([], pa.large_string()), *chunks])
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1)
    utf8 = np.frombuffer(content or b"", np.uint8, bounds[-1])
    bits, fits = max(_FEWEST_BITS, (len(utf8) // _BYTES_A_SLOT).bit_length()), False
    while not fits:
        bits += 1
        pieces, starts, places, fits = compiled.cut(utf8, bounds, bits)
    sizes = places[:, 1] - places[:, 0]
    buffers = map(pa.py_buffer, [offsets_of(sizes), utf8[spans(places[:, 0], sizes)]])
    return pieces, starts, pl.Series(pa.LargeStringArray.from_buffers(len(sizes), *buffers))


def _words_of(pieces: pl.Series) -> tuple[pl.DataFrame, Ids, Ids, Ids]:
    """The vocabulary in order of `key`, and the pieces as `compiled.expand` takes them."""
    piece = pl.col("piece")
    is_plain = (piece.str.len_bytes() == piece.str.len_chars()) & (piece.str.strip_chars() != "")
    found = pl.DataFrame({"piece": pieces}).select(
        words=pl.when(is_plain)
        .then(pl.concat_list(piece.str.to_lowercase()))
        .otherwise(words(pl.when(~is_plain).then(piece))),  # slow, but not on nulls
        length=word_count(piece),
    )
    lists = found["words"].rechunk().to_arrow()
    every = pl.Series("word", lists.flatten(), dtype=pl.String)
    is_mark = ~every.str.contains(r"\w").to_numpy()
    keys, places, ids = hashing.distinct((hashing.of_texts(every) >> 1) + is_mark * MARK)
    offsets = lists.offsets.to_numpy()
    vocabulary = pl.DataFrame({"word": every.gather(places), "key": keys})
    bounds, lengths = (offsets - offsets[0]).astype(np.uint32), np.array(found["length"], np.uint32)
    return vocabulary, ids.astype(np.uint32), bounds, lengths
