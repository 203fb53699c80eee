"""How often each word occurs in the target's training documents and in the pool's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from sumsift.selection.external_sort import sorted_ranges
from sumsift.selection.shard import Shard

_COLUMNS = {"key": np.dtype("<u8"), "target": np.dtype("<i8"), "pool": np.dtype("<i8")}
_ROWS_AT_A_TIME = 2**20


def count_words(target: Sequence[Shard], pool: Sequence[Shard], out: Path) -> None:
    """Writes each column as a bare array, in order of key."""
    count = pl.col("count")
    counts = (
        shard.vocabulary("key", "count")
        .filter(count > 0)
        .select("key", target=count * in_target, pool=count * (1 - in_target))
        for in_target, shards in [(1, target), (0, pool)]
        for shard in shards
    )
    for part in sorted_ranges(counts, "key", out):
        totals = part.sort("key").group_by("key", maintain_order=True).sum()
        for name, dtype in _COLUMNS.items():
            with (out / name).open("ab") as file:
                totals[name].to_numpy().astype(dtype).tofile(file)


def count_of_words(folder: Path) -> int:
    return (folder / "key").stat().st_size // _COLUMNS["key"].itemsize


def frequent_words(folder: Path, min_count: int) -> pl.DataFrame:
    """`key`, `target` and `pool` of the words that occur so often in all, in order of key.

    The rare ones, which may be more than memory holds, are read a part at a time.
    """

    def part(start: int) -> pl.DataFrame:
        columns = {
            name: np.fromfile(folder / name, dtype, _ROWS_AT_A_TIME, offset=start * dtype.itemsize)
            for name, dtype in _COLUMNS.items()
        }
        return pl.DataFrame(columns).filter(pl.col("target") + pl.col("pool") >= min_count)

    return pl.concat(map(part, range(0, count_of_words(folder) + 1, _ROWS_AT_A_TIME)))
