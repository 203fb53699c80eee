"""Dropping training pairs whose reference is not supported by its document."""

from collections.abc import Iterator

import polars as pl
from pydantic import SerializeAsAny

from sumsift.corpus.shards import read_records, write_shards
from sumsift.errors import InputError
from sumsift.evaluation.metric import Metric, measure
from sumsift.storage.manifest import Stats
from sumsift.tasks.stage import Action, Job, Placement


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
                dropped["reference not supported"] += int((~enough).sum())
                dropped["support undefined"] += enough.null_count()
                yield read_records(shard).filter(enough).rechunk()

        if not (rows := write_shards(supported(), job.out)):
            raise InputError(f"no reference reaches {self.column} {self.at_least}. Lower at_least.")
        return {"rows": rows, "dropped": {why: count for why, count in dropped.items() if count}}
