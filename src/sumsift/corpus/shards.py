"""Write records as Parquet shards of bounded size."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.corpus.record import SCHEMA
from sumsift.parallel import in_parallel

SHARD_ROWS = 10_000
SHARD_BYTES = 32 * 2**20  # each core works on one shard at a time


def write_shards(frames: Iterable[pl.DataFrame], out: Path) -> int:
    """Each frame becomes a row group. Returns the rows written; a failure leaves no shard."""
    out.mkdir(parents=True, exist_ok=True)
    _remove_shards(out)
    shards = (
        ([table for _, table in pairs], out / f"part-{number:05}.parquet")
        for number, pairs in groupby(_numbered(map(_to_arrow, frames)), lambda pair: pair[0])
    )
    try:
        return sum(in_parallel(lambda shard: _write(*shard), shards))
    except BaseException:
        _remove_shards(out)
        raise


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


def _write(tables: list[pa.Table], path: Path) -> int:
    labels = ["source", "split"]  # dictionaries and statistics only slow the writing of prose
    with pq.ParquetWriter(
        path, tables[0].schema, compression="lz4", use_dictionary=labels, write_statistics=labels
    ) as writer:
        for table in filter(len, tables):
            writer.write_table(table)
    return sum(map(len, tables))


def _remove_shards(out: Path) -> None:
    for shard in out.glob("part-*.parquet"):
        shard.unlink()
