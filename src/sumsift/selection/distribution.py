"""How often each word occurs in the target's training documents and in the pool's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from sumsift.selection.arrays import Hashes
from sumsift.selection.external_sort import sorted_ranges
from sumsift.selection.hashing import places_in
from sumsift.selection.shard import Shard

_COLUMNS = {"key": np.dtype("<u8"), "target": np.dtype("<i8"), "pool": np.dtype("<i8")}
_SIDES = ("target", "pool")
_ROWS_AT_A_TIME = 2**20


def count_words(target: Sequence[Shard], pool: Sequence[Shard], out: Path) -> None:
    """Writes each column as a bare array, in order of key, which `WordCounts` searches on disk."""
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
        return pl.DataFrame(
            {side: np.where(places >= 0, self._columns[side][places], 0) for side in _SIDES}
        )

    def totals(self, min_count: int) -> tuple[int, int, int]:
        """Of the words that occur so often in all: their number, and their sum on each side."""
        sums = np.zeros(3, np.int64)
        for start in range(0, len(self), _ROWS_AT_A_TIME):
            counts = np.stack([self._columns[side][start:][:_ROWS_AT_A_TIME] for side in _SIDES])
            frequent = counts[:, counts.sum(axis=0) >= min_count]
            sums += [frequent.shape[1], *frequent.sum(axis=1)]
        return int(sums[0]), int(sums[1]), int(sums[2])
