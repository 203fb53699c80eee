"""Copies of the target's validation and test documents: in the pool, and in the target itself."""

import shutil
from itertools import combinations
from pathlib import Path

import polars as pl

from sumsift.corpus.names import SPLITS
from sumsift.corpus.shards import count_rows
from sumsift.selection.guards import find_copies
from sumsift.storage.manifest import Stats
from sumsift.storage.store import DIAGNOSTICS
from sumsift.tasks.actions.selection import LEAKS, tokenised
from sumsift.tasks.stage import Action, Job

COPIES = Path(DIAGNOSTICS, "copies.parquet")


class Leaks(Action):
    """Later stages see only where the copies lie, so a new test row without one outdates none."""

    def run(self, job: Job) -> Stats:
        copies = find_copies(tokenised(job, "held_out"), among=tokenised(job, "pool"))
        copies.select("shard", "row").write_parquet(job.out / LEAKS)
        _write_copies(copies, job)
        exact = int(copies["exact"].sum())
        dropped = {
            "copy of a validation or test document": exact,
            "near copy of a validation or test document": copies.height - exact,
        }
        return {"dropped": {reason: count for reason, count in dropped.items() if count}}


class CleanPool(Action):
    """The whole pool without its leaks, for the systems that train on all of it."""

    def run(self, job: Job) -> Stats:
        leaks = pl.read_parquet(job.folder("leaks") / LEAKS)
        for number, shard in enumerate(job.shards("pool")):
            out = job.out / f"part-{number:05}.parquet"
            if len(rows := leaks.filter(shard=number)["row"]):
                is_leak = pl.int_range(pl.len()).is_in(rows.implode())
                pl.read_parquet(shard, glob=False).filter(~is_leak).write_parquet(out)
            else:
                shutil.copyfile(shard, out)
        return {"rows": count_rows(job.out.iterdir())}


class Overlap(Action):
    """It only reports: the splits are the user's, and may be a published benchmark's."""

    def run(self, job: Job) -> Stats:
        found = pl.concat(
            find_copies(tokenised(job, earlier), among=tokenised(job, later)).with_columns(
                split=pl.lit(later), copy_in=pl.lit(earlier)
            )
            for earlier, later in combinations(SPLITS, 2)
        )
        _write_copies(found, job)
        counts = found.group_by("split", "copy_in", maintain_order=True).agg(
            pl.col("exact").sum(), pl.col("id").first(), pl.col("copy_of").first(), rows=pl.len()
        )
        return {"overlaps": counts.to_dicts()}


def _write_copies(copies: pl.DataFrame, job: Job) -> None:
    (job.out / DIAGNOSTICS).mkdir()
    copies.drop("shard", "row").write_parquet(job.out / COPIES)
