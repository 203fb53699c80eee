"""Many small files as a few shards, since every later stage pays for each shard."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.core.files import digest_of_value
from sumsift.corpus.readers.base import BATCH_ROWS
from sumsift.corpus.shards import SHARD_BYTES, write_tables

SMALL_BYTES, MOST_APART = 2 * 2**20, 32  # so many small files are not yet worth joining

_GROUP_BYTES = SHARD_BYTES // 2  # on average


def file_groups(names: Sequence[str], sizes: Mapping[str, int]) -> Iterator[list[str]]:
    """The files in order, with runs of small ones together.

    Whether a file ends its group depends only on its own name and size, so one more file changes
    only the group that it falls into.
    """
    small = {name for name in names if sizes.get(name, SMALL_BYTES) < SMALL_BYTES}
    for is_small, run in groupby(names, lambda name: len(small) > MOST_APART and name in small):
        group: list[str] = []
        for name in run:
            group.append(name)
            if not is_small or _draw(name) < sizes[name] / _GROUP_BYTES:
                yield group
                group = []
        if group:
            yield group


def _draw(name: str) -> float:
    return int(digest_of_value(name), 16) / 16**32


def join_shards(shards: Sequence[Path], out: Path) -> int:
    """Write their rows in order, and count them."""
    return write_tables(_row_groups(shards), out)


def _row_groups(shards: Sequence[Path]) -> Iterator[pa.Table]:
    tables: list[pa.Table] = []
    rows = 0
    for shard in shards:
        with pq.ParquetFile(shard, memory_map=True) as file:
            table = file.read(use_threads=False)
        if tables and (rows + table.num_rows > BATCH_ROWS or table.schema != tables[0].schema):
            yield pa.concat_tables(tables)
            tables, rows = [], 0
        tables.append(table)
        rows += table.num_rows
    if tables:
        yield pa.concat_tables(tables)
