"""Stored records as Polars frames."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from sumsift.corpus.record import SCHEMA


def shards_in(folders: Iterable[Path]) -> list[Path]:
    return [shard for folder in folders for shard in sorted(folder.glob("part-*.parquet"))]


def read_records(*shards: Path) -> pl.DataFrame:
    """Their rows without extra columns, which may differ from shard to shard."""
    return pl.concat(pl.read_parquet(shard, columns=SCHEMA.names, glob=False) for shard in shards)


def with_all_columns(shards: Sequence[Path]) -> Iterator[pl.DataFrame]:
    """Each file's rows, with the extra columns of all the files."""
    empty = [pl.DataFrame(schema=pl.read_parquet_schema(shard)) for shard in shards]
    every = pl.concat(empty, how="diagonal_relaxed")
    for shard in shards:
        yield pl.concat([every, pl.read_parquet(shard, glob=False)], how="diagonal_relaxed")


def beside(rows: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """Both sets of columns. A column of `rows` whose name is taken is kept as `given_NAME`."""
    for name in set(rows.columns) & set(added.columns):
        free = f"given_{name}"
        while free in rows.columns:
            free = f"given_{free}"
        rows = rows.rename({name: free})
    return rows.hstack(added)
