"""Stored records as Polars frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from sumsift.corpus.readers.values import as_text
from sumsift.corpus.record import SCHEMA


def shards_in(folders: Iterable[Path]) -> list[Path]:
    return [shard for folder in folders for shard in sorted(folder.glob("part-*.parquet"))]


def read_records(*shards: Path) -> pl.DataFrame:
    """Their rows without extra columns, which may differ from shard to shard."""
    return pl.concat(pl.read_parquet(shard, columns=SCHEMA.names, glob=False) for shard in shards)


def read_column(shard: Path, name: str) -> pl.Series:
    """Not through Polars' reader, which takes a name such as "*" for a pattern."""
    with pq.ParquetFile(shard) as file:
        return pl.Series(file.read([name]).column(0))


def with_all_columns(shards: Sequence[Path]) -> Iterator[pl.DataFrame]:
    """Each file's rows, with the extra columns of all the files."""
    every = stacked(pl.DataFrame(pq.read_schema(shard).empty_table()) for shard in shards)
    for shard in shards:
        yield stacked([every, pl.read_parquet(shard, glob=False)])


def stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """With all their columns. Where types differ, and not just as numbers, a column is text."""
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
