"""What keeps copies out of training, where they would pass for learning."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sumsift.parallel import in_parallel, over_shards
from sumsift.selection.deduplication import Originals, Runs, first_of_their_kind
from sumsift.selection.shard import Shard, at, lengths_of
from sumsift.settings import Settings


class Guards(Settings):
    leaks: bool = True  # the pool's copies of validation and test documents are never trained on
    duplicates: bool = True  # a selection holds no two copies of a document
    overlap: bool = True  # copies between the target's own splits are reported


def copies_of(originals: Sequence[Shard], among: Sequence[Shard]) -> pl.DataFrame:
    """`shard`, `row`, `source`, `id`, `copy_of` and `exact`, once for each copy."""
    index, ids = Originals(_runs(originals)), lengths_of(originals)["id"]

    def find(numbered: tuple[int, Shard]) -> pl.DataFrame:
        number, shard = numbered
        suspects = shard if len(ids) else shard.narrowed(np.arange(0))
        pairs = pl.concat(
            index.of(Runs.of(block)).with_columns(pl.col("row") + rows.start)
            for rows, block in suspects.documents().blocks()
        )
        pairs = pairs.sort("row", ~pl.col("exact"), "original").unique(
            "row", keep="first", maintain_order=True
        )
        names = shard.lengths().select("source", "id")[pairs["row"]]
        return pairs.select(
            pl.lit(number, pl.Int64).alias("shard"),
            "row",
            *names,
            ids.gather(pairs["original"]).alias("copy_of"),
            "exact",
        )

    return pl.concat(over_shards(find, list(enumerate(among))))


class Distinct:
    """Lets rows of the pool through, in the order that it is shown them, unless they are copies."""

    def __init__(self, pool: Sequence[Shard]) -> None:
        self._pool = pool
        self._admitted = Runs.joined([])

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        stored_order = rows.select(pl.arg_sort_by("shard", "row")).to_series().to_numpy()
        runs = _runs(at(self._pool, rows)).take(np.argsort(stored_order))
        copies = Originals(self._admitted).of(runs)["row"].to_numpy()
        new = np.setdiff1d(np.arange(rows.height), copies)
        new = new[first_of_their_kind(runs.take(new))]
        self._admitted = Runs.joined([self._admitted, runs.take(new)])
        return rows[new]


def _runs(shards: Sequence[Shard]) -> Runs:
    return Runs.joined(in_parallel(lambda shard: Runs.of(shard.documents()), shards))
