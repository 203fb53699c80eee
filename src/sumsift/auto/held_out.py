"""The one set of pairs that `train` holds out to judge its models by."""

import logging
from collections.abc import Sequence
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from sumsift.core.errors import InputError
from sumsift.corpus.shards import read_column, shards_in
from sumsift.corpus.splits import Shares, group_column, groups_of, positions, usual_group_column
from sumsift.experiment.data import Data
from sumsift.selection.guards import Guards
from sumsift.tasks.actions.data import DrawingKeys
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.stage import Stages

FEWEST_PAIRS = 20

_SHARE, _MOST = 0.25, 300
_NEAR_ENOUGH = 0.2  # how far the number of rows that are drawn may be from the share
_FEWEST_GROUPS = 10  # for a column to be taken by its name alone
_SEEDS = 100

log = logging.getLogger(__name__)


def held_out_shares(data: Data, group_by: str | None, most: int, scheduler: Scheduler) -> Shares:
    """The shares that leave at most so many pairs to train on.

    Rows are drawn by hash, and whole groups at a time, so it seeks a seed that fills the share.
    """
    stages = Stages()
    graph = DataGraph(data, Guards(), stages)
    shards, given = [], []
    for name, built in zip(graph.target, scheduler.obtain(stages, graph.target), strict=True):
        for shard in shards_in([built.folder]):
            shards.append(shard)
            given += [graph.given_as[name] or it for it in read_column(shard, "split")]
    # One label on every row splits nothing.
    labels = pl.Series(given if len(set(given)) > 1 else [None] * len(given), dtype=pl.String)
    labels = labels.fill_null("train")
    if (pairs := int((labels != "test").sum())) < FEWEST_PAIRS:
        raise InputError(
            f"the target has {pairs} usable pairs, and training needs at least {FEWEST_PAIRS}, "
            "since some are held out to judge the model. Add pairs: 100 or more work far better."
        )
    if group_by is None:
        group_by = _usual_group(shards, labels)
    for shard in shards if group_by else ():
        group_column(pq.read_schema(shard).names, str(group_by), "--group-by")

    share = round(min(_SHARE, _MOST / pairs), 6)
    drawing = DrawingKeys(shards, group_by or None)
    keys = pl.concat(map(drawing.of, shards)).filter(labels == "train")
    misses = {}
    for seed in range(_SEEDS):
        drawn = int((positions(keys, seed) < share).sum())
        misses[seed] = abs(drawn / max(1, share * len(keys)) - 1)
        if misses[seed] <= _NEAR_ENOUGH:
            break
    seed = min(misses, key=misses.__getitem__)
    if misses[seed] >= 1 and "validation" not in labels:
        what = f"of one '{group_by}'" if group_by else "the same"
        raise InputError(
            f"the target's documents are nearly all {what}, so none can be held out to judge the "
            "model. Give it different ones."
        )
    train = round(most / pairs, 6) if most / pairs < 0.9 - share else None
    return Shares(train=train, validation=share, test=0, seed=seed, group_by=group_by or None)


def _usual_group(shards: Sequence[Path], labels: pl.Series) -> str | None:
    """A column such as `patient_id` that every file has, if it has many values and they repeat."""
    name, *others = {usual_group_column(pq.read_schema(shard).names) for shard in shards}
    if others or not name:
        return None
    groups = pl.concat(groups_of(read_column(shard, name)) for shard in shards)
    rows = pl.DataFrame({"group": groups, "label": labels}).drop_nulls()
    count = rows["group"].n_unique()
    is_divided = rows.n_unique() > count  # by the user's own splits
    if is_divided or not _FEWEST_GROUPS <= count < rows.height:
        return None
    log.info("Rows of one '%s' are held out together. --group-by names another column.", name)
    return name
