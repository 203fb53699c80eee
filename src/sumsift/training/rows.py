"""Chosen rows of a corpus of any size, without holding the corpus or the rows in memory."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.training.order import Indices

CHUNK = 512  # rows read at a time


def count_rows(shards: Sequence[Path]) -> int:
    return sum(pq.read_metadata(shard).num_rows for shard in shards)


def read_rows(
    shards: Sequence[Path], rows: Indices, columns: Sequence[str]
) -> Iterator[dict[str, list[str]]]:
    """The text of these ascending rows, numbered across the shards, a chunk at a time."""

    def among(start: int, count: int) -> Indices:
        return rows[np.searchsorted(rows, start) : np.searchsorted(rows, start + count)] - start

    start = 0
    for shard in shards:
        # Without a buffer size, Arrow reads a whole row group, which may be the whole file.
        with pq.ParquetFile(shard, buffer_size=1 << 20, pre_buffer=False) as file:
            if not len(among(start, file.metadata.num_rows)):
                start += file.metadata.num_rows
                continue
            for chunk in file.iter_batches(CHUNK, columns=list(columns), use_threads=False):
                if len(wanted := among(start, len(chunk))):
                    taken = chunk.take(wanted).to_pydict()
                    yield {name: [text or "" for text in taken[name]] for name in columns}
                start += len(chunk)


class MappedRows:
    """Rows written once to an Arrow file, then read in any order through a memory map."""

    def __init__(self, path: Path, schema: pa.Schema, chunks: Iterable[dict[str, Any]]) -> None:
        path.unlink(missing_ok=True)  # truncating it would break an older map of it
        with pa.ipc.new_file(str(path), schema) as writer:
            for chunk in chunks:
                writer.write(pa.record_batch(chunk, schema=schema))
        with pa.memory_map(str(path)) as file:
            self._table = pa.ipc.open_file(file).read_all()

    def __len__(self) -> int:
        return len(self._table)

    def numbers(self, column: str) -> Indices:
        return np.asarray(self._table[column], dtype=np.int64)

    def take(self, rows: Iterable[int]) -> list[dict[str, Any]]:
        # Table.take would first join all the chunks in memory.
        return [self._table.slice(row, 1).to_pylist()[0] for row in rows]
