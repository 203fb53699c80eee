"""Some thousands of pairs, as text and as word ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.core.errors import InputError
from sumsift.selection import hashing
from sumsift.selection.arrays import Hashes, Indices
from sumsift.selection.texts import Texts


@dataclass(frozen=True)
class Shard:
    """Each method reads from disk, and gives the rows in one order.

    Tokens are uncompressed Arrow files, so reading them costs nothing until they are used.
    """

    text: Path
    tokens: Path  # a folder, shared with the other shards of the same file
    only: Indices | None = None  # the rows that it is narrowed to, in rising order
    preparation: Path | None = None  # a folder too, where the scorer has a `prepare`

    def rows(self) -> pl.DataFrame:
        """The records: `id`, `document`, `summary`, `source` and any extra columns."""
        if self.only is None:
            return pl.read_parquet(self.text, glob=False)
        with pq.ParquetFile(self.text, memory_map=True) as file:
            picked, start = [file.schema_arrow.empty_table()], 0
            for group in range(file.num_row_groups):
                end = start + file.metadata.row_group(group).num_rows
                if len(rows := self.only[(start <= self.only) & (self.only < end)]):
                    picked.append(file.read_row_group(group, use_threads=False).take(rows - start))
                start = end
        return pl.DataFrame(pa.concat_tables(picked))

    def lengths(self) -> pl.DataFrame:
        """`source`, `id`, `document_words` and `summary_words`."""
        table = self._read("tokens").drop_columns(["document", "summary"])
        return _copied(table, np.arange(len(table)) if self.only is None else self.only)

    def prepared(self) -> pl.DataFrame:
        """What the scorer's `prepare` gave for these rows."""
        if self.preparation is None:
            raise InputError("nothing was prepared for this shard. Give the scorer a `prepare`.")
        rows = pl.read_parquet(self.preparation / self.text.name, glob=False)
        return rows if self.only is None else rows[self.only]

    def documents(self) -> Texts:
        return self._texts("document")

    def summaries(self) -> Texts:
        return self._texts("summary")

    def vocabulary(self, *columns: str) -> pl.DataFrame:
        """Any of `word`, `key` and `count`, which is over all its documents."""
        return pl.DataFrame(self._read("vocabulary").select(columns))

    def words(self, ids: Indices) -> pl.Series:
        return _copied(self._read("vocabulary").select(["word"]), ids)["word"]

    def hashes(self) -> Hashes:
        """A hash of each row's words, so that names, order and sharding change no sample."""
        return hashing.mixed(hashing.mixed(self.documents().digests()) + self.summaries().digests())

    def uniform(self, salt: str) -> pl.Series:
        """A number in (0, 1) for each row, which depends only on its words and the salt."""
        hashes = hashing.mixed(self.hashes() ^ hashing.of_texts(pl.Series([salt])))
        return pl.Series(((hashes >> 12) + 0.5) / 2**52)

    def narrowed(self, rows: Indices) -> Self:
        return replace(self, only=rows if self.only is None else self.only[rows])

    def write(self, tokens: pa.Table, vocabulary: pa.Table) -> None:
        for name, table in [("tokens", tokens), ("vocabulary", vocabulary)]:
            with pa.ipc.new_file(str(self._path(name)), table.schema) as writer:
                writer.write_table(table.combine_chunks())

    def _texts(self, column: str) -> Texts:
        lists, vocabulary = _whole(self._read("tokens")[column]), self._read("vocabulary")
        offsets = lists.offsets.to_numpy() if len(lists) else np.zeros(1, np.int64)
        keys = _whole(vocabulary["key"]).to_numpy()
        texts = Texts(lists.flatten().to_numpy(), offsets - offsets[0], keys)
        return texts if self.only is None else texts.take(self.only)

    def _read(self, name: str) -> pa.Table:
        with pa.memory_map(str(self._path(name))) as file:
            return pa.ipc.open_file(file).read_all()

    def _path(self, name: str) -> Path:
        return self.tokens / f"{self.text.stem}.{name}.arrow"


def _copied(table: pa.Table, rows: Indices) -> pl.DataFrame:
    """Rows that Polars takes point into their file, which then stays mapped as long as they do."""
    return pl.DataFrame(table.take(rows))


def _whole(column: pa.ChunkedArray) -> pa.Array:
    """Without the copy that `combine_chunks` makes even of one chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def shards_at(shards: Sequence[Shard], places: pl.DataFrame) -> list[Shard]:
    """The shards narrowed to these `shard` and `row` numbers, in order of both."""
    by_shard = places.group_by("shard").agg(pl.col("row").sort()).sort("shard")
    return [shards[number].narrowed(np.array(rows)) for number, rows in by_shard.rows()]


def sample_of(shards: Sequence[Shard], size: int) -> list[Shard]:
    """At most `size` rows, as if drawn at random."""
    lowest = pl.DataFrame(schema={"row": pl.UInt32, "hash": pl.UInt64, "shard": pl.Int32})
    for number, shard in enumerate(shards):
        own = pl.DataFrame({"hash": shard.hashes(), "shard": number}).with_row_index("row")
        lowest = pl.concat([lowest, own]).bottom_k(size, by=["hash", "shard", "row"])
    return shards_at(shards, lowest)


def lengths_of(shards: Iterable[Shard]) -> pl.DataFrame:
    return pl.concat(shard.lengths() for shard in shards)
