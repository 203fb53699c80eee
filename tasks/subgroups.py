"""The columns by which the evaluated records are grouped. A split keeps none of the user's own."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from sumsift.core.errors import InputError, suggest
from sumsift.corpus.fields import label
from sumsift.corpus.shards import read_column, shards_in
from sumsift.corpus.splits import column_named
from sumsift.report.subgroups import COPIES, LENGTH
from sumsift.storage.store import Artifact
from sumsift.text.words import word_count

_KEY = ["source", "id", "document"]


def check_subgroups(wanted: Sequence[str], target: Iterable[Artifact]) -> None:
    shards = shards_in(file.folder for file in target)
    for name in wanted:
        if not any(_name_in(shard, name) for shard in shards):
            known = sorted({it for shard in shards for it in pq.read_schema(shard).names})
            problem = f"the target has no column '{name}'. {suggest(name, known)}"
            raise InputError(f"evaluation.subgroups: {problem}")


def grouping_columns(
    records: pl.DataFrame, wanted: Sequence[str], target: Sequence[Artifact], copies: pl.DataFrame
) -> dict[str, pl.Series]:
    """`copies` holds the `source` and `id` of the records that have a copy in training."""
    check_subgroups(wanted, target)
    shards, columns = shards_in(file.folder for file in target), {}
    if copies.height:
        has_copy = _joined(records, copies.select("source", "id", value=True)).fill_null(False)
        columns[COPIES] = has_copy.replace_strict({False: "without a copy", True: "with a copy"})
    for name in wanted:
        known = [
            pl.read_parquet(shard, columns=_KEY, glob=False)
            .with_columns(value=label(read_column(shard, found)))
            .join(records, _KEY, how="semi")
            for shard in shards
            if (found := _name_in(shard, name))
        ]
        columns[name] = _joined(records, pl.concat(known))
    columns[LENGTH] = records.select(word_count(pl.col("document")).alias(LENGTH)).to_series()
    return columns


def _joined(records: pl.DataFrame, values: pl.DataFrame) -> pl.Series:
    key = [name for name in values.columns if name != "value"]
    first = values.unique(key, keep="first")
    return records.join(first, key, how="left", maintain_order="left")["value"]


def _name_in(shard: Path, wanted: str) -> str | None:
    return column_named(pq.read_schema(shard).names, wanted)
