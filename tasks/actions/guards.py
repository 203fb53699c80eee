"""Keeping rows out of training: copies of held-out documents, and unsupported references."""

import shutil
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import ClassVar

import polars as pl
from pydantic import SerializeAsAny

from sumsift.core.errors import InputError
from sumsift.corpus.names import SPLITS
from sumsift.corpus.shards import count_rows, read_column, read_records, write_shards
from sumsift.evaluation.metric import Metric, measure
from sumsift.inference.grounding import repaired
from sumsift.selection.guards import find_copies
from sumsift.storage.manifest import DIAGNOSTICS, Stats
from sumsift.tasks.actions.data import CORRECTED
from sumsift.tasks.actions.selection import LEAKS, tokenised
from sumsift.tasks.stage import Action, Job, Placement

COPIES = Path(DIAGNOSTICS, "copies.parquet")
REPAIRS = Path(DIAGNOSTICS, "repairs.parquet")


class Leaks(Action):
    """Later stages see only where the copies lie, so a new test row without one outdates none."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "shared boilerplate makes no copy"

    def run(self, job: Job) -> Stats:
        copies = find_copies(tokenised(job, "held_out"), among=tokenised(job, "pool"))
        copies.select("shard", "row").write_parquet(job.out / LEAKS)
        _write_copies(copies, job)
        exact = int(copies["exact"].sum())
        dropped = {
            "copy of a validation or test document": exact,
            "near copy of a validation or test document": copies.height - exact,
        }
        pool, held_out = (count_rows(job.shards(role)) for role in ("pool", "held_out"))
        return {
            "dropped": {reason: count for reason, count in dropped.items() if count},
            "many_leaks": copies.height > min(pool / 10, 2 * held_out),
        }


class CleanPool(Action):
    """The whole pool, or the unlabelled documents, without leaks."""

    def run(self, job: Job) -> Stats:
        leaks = pl.DataFrame(schema={"shard": pl.Int64, "row": pl.Int64})
        if job.inputs["leaks"]:  # the guard may be off
            leaks = pl.read_parquet(job.folder("leaks") / LEAKS)
        for number, shard in enumerate(job.shards("pool")):
            out = job.out / f"part-{number:05}.parquet"
            if len(rows := leaks.filter(shard=number)["row"]):
                is_leak = pl.int_range(pl.len()).is_in(rows.implode())
                pl.read_parquet(shard, glob=False).filter(~is_leak).write_parquet(out)
            else:
                shutil.copyfile(shard, out)
        if not (kept := count_rows(job.out.iterdir())):
            raise InputError("no row is left that is not a copy of a validation or test document.")
        return {"rows": kept}


class Overlap(Action):
    """It only reports: the splits are the user's, and may be a published benchmark's."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "shared boilerplate makes no copy"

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


class Support(Action):
    """Scoring is slow, so it is a stage apart from the threshold."""

    metric: SerializeAsAny[Metric]

    @property
    def placement(self) -> Placement:
        return "gpu" if self.metric.runs_a_model else None

    def run(self, job: Job) -> Stats:
        rows = 0
        for number, shard in enumerate(job.shards("rows")):
            pairs = read_records(shard).with_columns(prediction="summary")
            measure(self.metric, pairs).write_parquet(job.out / f"part-{number:05}.parquet")
            rows += pairs.height
        return {"rows": rows}


class Filter(Action):
    column: str
    at_least: float

    def run(self, job: Job) -> Stats:
        dropped = {"reference not supported": 0, "support undefined": 0}

        def supported() -> Iterator[pl.DataFrame]:
            for shard, scores in zip(job.shards("rows"), job.shards("support"), strict=True):
                enough = pl.read_parquet(scores)[self.column] >= self.at_least
                enough |= read_column(shard, "source") == CORRECTED
                dropped["reference not supported"] += int((~enough).sum())
                dropped["support undefined"] += enough.null_count()
                yield read_records(shard).filter(enough).rechunk()

        if not (rows := write_shards(supported(), job.out)):
            raise InputError(f"no reference reaches {self.column} {self.at_least}. Lower at_least.")
        return {"rows": rows, "dropped": {why: count for why, count in dropped.items() if count}}


class Repair(Action):
    """The pairs without each sentence of a reference whose figure or name its document lacks.

    A correction is what a person has just asked for, so it stays as it is.
    """

    names: bool = True

    def run(self, job: Job) -> Stats:
        changes = []

        def mended() -> Iterator[pl.DataFrame]:
            for rows in map(read_records, job.shards("rows")):
                new = pl.Series(
                    summary if source == CORRECTED else repaired(summary, document, self.names)
                    for summary, document, source in rows["summary", "document", "source"].rows()
                )
                both = rows.select("source", "id", "summary", trained_on=new.cast(pl.String))
                changes.append(both.filter(pl.col("summary") != pl.col("trained_on")))
                yield rows.with_columns(summary=both["trained_on"]).remove(summary="").rechunk()

        rows = write_shards(mended(), job.out)
        changed = pl.concat(changes)
        (job.out / DIAGNOSTICS).mkdir()
        changed.write_parquet(job.out / REPAIRS)
        if not rows:
            raise InputError(
                "every summary has a figure or a name that its document lacks. Check that each "
                "stands beside its own document, or remove `repair` from the experiment."
            )
        return {"rows": rows, "changed": changed.height, "left_out": int(sum(changed[:, -1] == ""))}
