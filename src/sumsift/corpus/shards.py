"""Stored records: Parquet shards of bounded size, and their rows as Polars frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.corpus.readers.base import as_text
from sumsift.corpus.schema import SCHEMA

SHARD_ROWS = 10_000
SHARD_BYTES = 32 * 2**20  # each core works on one shard at a time


def write_shards(frames: Iterable[pl.DataFrame], out: Path) -> int:
    return write_tables(map(_to_arrow, frames), out)


def write_tables(tables: Iterable[pa.Table], out: Path) -> int:
    """Write each table as a row group, and count the rows. A failure leaves no shard."""
    out.mkdir(parents=True, exist_ok=True)
    _remove_shards(out)
    try:
        for number, pairs in groupby(_numbered(tables), lambda pair: pair[0]):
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
    """Each table with the number of its shard. A shard has one set of columns."""
    number = rows = size = 0
    schema = None
    for table in tables:
        full = rows + table.num_rows > SHARD_ROWS or size + table.nbytes > SHARD_BYTES
        if (full and rows and table.num_rows) or (schema and schema != table.schema):
            number, rows, size = number + 1, 0, 0
        rows, size, schema = rows + table.num_rows, size + table.nbytes, table.schema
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


def shards_in(folders: Iterable[Path]) -> list[Path]:
    return [shard for folder in folders for shard in sorted(folder.glob("part-*.parquet"))]


def read_records(*shards: Path) -> pl.DataFrame:
    """Their rows without extra columns, which may differ from shard to shard."""
    return pl.concat(pl.read_parquet(shard, columns=SCHEMA.names, glob=False) for shard in shards)


def read_column(shard: Path, name: str) -> pl.Series:
    """One column, read by Arrow since Polars takes a name such as "*" for a pattern."""
    with pq.ParquetFile(shard) as file:
        return pl.Series(file.read([name]).column(0))


def with_all_columns(shards: Sequence[Path]) -> Iterator[pl.DataFrame]:
    """Each file's rows, with the extra columns of all the files."""
    every = stacked(pl.DataFrame(pq.read_schema(shard).empty_table()) for shard in shards)
    for shard in shards:
        yield stacked([every, pl.read_parquet(shard, glob=False)])


def stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The rows of all, with all their columns. One of mixed types is text, unless numeric."""
    frames = list(frames)
    types = defaultdict(set)
    for frame in frames:
        for name, dtype in frame.schema.items():
            types[name].add(dtype)
    mixed = {
        name
        for name, found in types.items()
        if len(found) > 1 and not all(dtype.is_numeric() for dtype in found)
    }
    alike = (
        frame.with_columns(**{c.name: as_text(c) for c in frame if c.name in mixed})
        for frame in frames
    )
    return pl.concat(alike, how="diagonal_relaxed")


def beside(rows: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """Both sets of columns. A column of `rows` whose name is taken is kept as `given_NAME`."""
    for name in set(rows.columns) & set(added.columns):
        free = f"given_{name}"
        while free in rows.columns:
            free = f"given_{free}"
        rows = rows.rename({name: free})
    return rows.hstack(added)
