"""The pool in order of score, and the way from a ranking back to its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from sumsift.core.errors import InputError
from sumsift.core.parallel import in_parallel, over_shards
from sumsift.corpus.shards import beside, stacked
from sumsift.selection.external_sort import sorted_ranges
from sumsift.selection.scorer import Corpora, Scorer
from sumsift.selection.shard import Shard, shards_at

_PAGE_ROWS = 50_000


@dataclass(frozen=True)
class Ranking:
    """The scored rows, best first: `rank`, `score`, `shard`, `row` and `Shard.lengths`."""

    path: Path

    def __len__(self) -> int:
        return int(pq.read_metadata(self.path).num_rows)

    def pages(self, *, from_bottom: bool = False) -> Iterator[pl.DataFrame]:
        with pq.ParquetFile(self.path) as file:
            numbers = range(file.num_row_groups)
            for number in reversed(numbers) if from_bottom else numbers:
                page = pl.DataFrame(file.read_row_group(number))
                yield page.reverse() if from_bottom else page


def rank(scorer: Scorer, corpora: Corpora, leaks: pl.DataFrame | None, path: Path) -> Ranking:
    """`leaks` has the `shard` and `row` of rows to leave out."""
    score_shard = scorer.fit(corpora)

    def scored(numbered: tuple[int, Shard]) -> pl.DataFrame:
        number, shard = numbered
        rows = shard.lengths()
        scores = pl.Series(score_shard(shard) if rows.height else []).cast(pl.Float64)
        check_length(scorer, "scores", len(scores), rows.height)
        rows = rows.with_columns(
            score=scores.fill_nan(None),
            cost=scores if scorer.lower_is_better else -scores,
            shard=pl.lit(number, pl.Int64),
            row=pl.int_range(pl.len()),
        ).drop_nulls("score")
        if leaks is None:
            return rows
        return rows.join(leaks.filter(shard=number), on="row", how="anti", maintain_order="left")

    def ranked() -> Iterator[pl.DataFrame]:
        shards, first = over_shards(scored, list(enumerate(corpora.pool))), 1
        for part in sorted_ranges(shards, "cost", path.parent):
            ordered = part.sort("cost", "id", "source", "shard", "row").drop("cost")
            yield ordered.with_columns(rank=pl.int_range(first, first + part.height))
            first += part.height

    tables = (part.to_arrow() for part in ranked())
    start = next(tables)
    with pq.ParquetWriter(path, start.schema, compression="lz4") as writer:
        for table in chain([start], tables):
            writer.write_table(table, row_group_size=_PAGE_ROWS)
    return Ranking(path)


def check_length(scorer: Scorer, what: str, given: int, rows: int) -> None:
    if given != rows:
        raise InputError(
            f"the scorer '{scorer.kind}' gave {given} {what} for {rows} rows. "
            "Give one for each row, and null where there is none."
        )


def fetch(chosen: pl.DataFrame, pool: Sequence[Shard]) -> pl.DataFrame:
    """The records of these rows of a ranking, with `score` and `rank`, best first."""
    records = stacked(in_parallel(Shard.rows, shards_at(pool, chosen)))
    return beside(records, chosen.sort("shard", "row").select("score", "rank")).sort("rank")
