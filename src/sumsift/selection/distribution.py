"""How often each word occurs in the target's training documents and in the pool's."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from sumsift.selection.hashing import Hashes, places_in
from sumsift.selection.shard import Shard
from sumsift.selection.spill import in_ranges

_COLUMNS = {"key": np.dtype("<u8"), "target": np.dtype("<i8"), "pool": np.dtype("<i8")}
_ROWS_AT_A_TIME = 2**20


def count_words(target: Sequence[Shard], pool: Sequence[Shard], out: Path) -> None:
    """Writes each column as a bare array, in order of key, which `WordCounts` searches on disk."""
    sides = [(shard, "target", "pool") for shard in target]
    sides += [(shard, "pool", "target") for shard in pool]
    counts = (
        shard.vocabulary("key", "count")
        .filter(pl.col("count") > 0)
        .with_columns(pl.col("count").alias(side), pl.lit(0, pl.Int64).alias(other))
        .select(*_COLUMNS)
        for shard, side, other in sides
    )
    for part in in_ranges(counts, "key", out):
        totals = part.sort("key").group_by("key", maintain_order=True).sum()
        for name, dtype in _COLUMNS.items():
            with (out / name).open("ab") as file:
                totals[name].to_numpy().astype(dtype).tofile(file)


class WordCounts:
    """The vocabulary may be larger than memory, so it is mapped, never loaded."""

    def __init__(self, folder: Path) -> None:
        self._columns = {
            name: np.memmap(folder / name, dtype, "r") for name, dtype in _COLUMNS.items()
        }

    def __len__(self) -> int:
        return len(self._columns["key"])

    def of(self, keys: Hashes) -> pl.DataFrame:
        """`target` and `pool` for each of these words."""
        places = places_in(self._columns["key"].view(np.uint64), keys)
        sides = ("target", "pool")
        return pl.DataFrame({side: self._columns[side][places] * (places >= 0) for side in sides})

    def totals(self, min_count: int) -> tuple[int, int, int]:
        """Of the words that occur so often in all: their number, and their sum on each side."""
        frequent = pl.col("target") + pl.col("pool") >= min_count
        sums = [part.filter(frequent).select(pl.len(), pl.all().sum()) for part in self._parts()]
        words, target, pool = pl.concat(sums).cast(pl.Int64).sum().row(0)
        return words, target, pool

    def _parts(self) -> Iterator[pl.DataFrame]:
        for start in range(0, len(self), _ROWS_AT_A_TIME):
            rows = slice(start, start + _ROWS_AT_A_TIME)
            yield pl.DataFrame({side: self._columns[side][rows] for side in ("target", "pool")})
