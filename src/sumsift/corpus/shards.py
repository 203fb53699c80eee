"""Write records as Parquet shards of bounded size."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.corpus.record import SCHEMA

SHARD_ROWS = 10_000
SHARD_BYTES = 32 * 2**20  # each core works on one shard at a time


def write_shards(frames: Iterable[pl.DataFrame], out: Path) -> int:
    """Each frame becomes a row group. Returns the rows written; a failure leaves no shard."""
    out.mkdir(parents=True, exist_ok=True)
    _remove_shards(out)
    try:
        for number, pairs in groupby(_numbered(map(_to_arrow, frames)), lambda pair: pair[0]):
            _write((table for _, table in pairs), out / f"part-{number:05}.parquet")
    except BaseException:
        _remove_shards(out)
        raise
    return count_rows(out.glob("part-*.parquet"))


def count_rows(shards: Iterable[Path]) -> int:
    return sum(pq.read_metadata(shard).num_rows for shard in shards)


def _to_arrow(frame: pl.DataFrame) -> pa.Table:
    table = frame.to_arrow()
    return table.cast(pa.schema([*SCHEMA, *list(table.schema)[len(SCHEMA) :]]))


def _numbered(tables: Iterable[pa.Table]) -> Iterator[tuple[int, pa.Table]]:
    """Each table with the number of its shard."""
    number = rows = size = 0
    for table in tables:
        full = rows + table.num_rows > SHARD_ROWS or size + table.nbytes > SHARD_BYTES
        if full and rows and table.num_rows:
            number, rows, size = number + 1, 0, 0
        rows, size = rows + table.num_rows, size + table.nbytes
        yield number, table


def _write(tables: Iterator[pa.Table], path: Path) -> None:
    table = next(tables)
    # Shards are read several times, so they are not compressed. Dictionaries and statistics only
    # slow the writing of prose.
    labels = ["source", "split"]
    with pq.ParquetWriter(
        path, table.schema, compression="none", use_dictionary=labels, write_statistics=labels
    ) as writer:
        while table is not None:
            if table.num_rows:
                writer.write_table(table)
            table = next(tables, None)


def _remove_shards(out: Path) -> None:
    for shard in out.glob("part-*.parquet"):
        shard.unlink()
