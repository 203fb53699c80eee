"""Why these rows: how a selection differs from its pool, and how near it comes to the target.

It looks only at what was chosen, so it explains any scorer, the user's own too.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from pydantic import BaseModel

from sumsift.core.parallel import in_parallel
from sumsift.selection.ranking import Ranking, fetch
from sumsift.selection.shard import Shard, lengths_of, sample_of, shards_at
from sumsift.selection.texts import Texts

SAMPLE = 2000  # rows of each side

_BAND_EDGES = (0.05, 0.35, 0.65, 0.95)  # quantiles of the target
_SOURCES, _WORDS, _EXAMPLES, _EXAMPLE_CHARACTERS = 8, 8, 2, 300
_MEASURES = {
    "document words": pl.col("document_words"),
    "summary words": pl.col("summary_words"),
    "compression": pl.col("summary_words") / pl.col("document_words").clip(1),
}

Sides = Mapping[str, Sequence[Shard]]  # chosen, target and pool


class Line(BaseModel):
    label: str
    chosen: float
    target: float
    pool: float


class SelectedPair(BaseModel):
    rank: int
    score: float | None
    source: str
    id: str
    document: str
    summary: str | None


class Explanation(BaseModel):
    shares: dict[str, list[Line]]  # by source, and by each measure
    words: dict[str, list[Line]]  # the share of documents, and of summaries, that have each
    examples: dict[str, list[SelectedPair]]


def explain(
    chosen: pl.DataFrame, ranking: Ranking, target: Sequence[Shard], pool: Sequence[Shard]
) -> Explanation:
    whole = {"chosen": shards_at(pool, chosen), "target": target, "pool": pool}
    sides = {side: sample_of(shards, SAMPLE) for side, shards in whole.items()}
    lengths = {side: lengths_of(shards) for side, shards in sides.items()}
    sampled = {side: rows.height for side, rows in lengths.items()}
    lengths["chosen"] = chosen
    shares = {"source": _by_source(lengths)}
    shares |= {name: _by_band(measure, lengths) for name, measure in _MEASURES.items()}
    words = {
        "documents": _distinctive_words(Shard.documents, sides, sampled),
        "summaries": _distinctive_words(Shard.summaries, sides, sampled),
    }
    examples = {
        "best chosen": chosen.head(_EXAMPLES),
        "worst chosen": chosen.tail(_EXAMPLES),
        "worst of the pool": next(ranking.pages(from_bottom=True)).head(_EXAMPLES),
    }
    return Explanation(
        shares={name: lines for name, lines in shares.items() if lines},
        words={name: lines for name, lines in words.items() if lines},
        examples={name: _examples(rows, pool) for name, rows in examples.items()},
    )


def _by_source(lengths: Mapping[str, pl.DataFrame]) -> list[Line]:
    counts = _side_by_side({k: rows.group_by(label="source").len() for k, rows in lengths.items()})
    shares = counts.with_columns(pl.exclude("label") / pl.exclude("label").sum())
    shares = shares.filter(pl.col("chosen") + pl.col("pool") > 0)
    return _lines(shares.sort("chosen", "pool", "label", descending=True).head(_SOURCES))


def _by_band(measure: pl.Expr, lengths: Mapping[str, pl.DataFrame]) -> list[Line]:
    values = {side: rows.select(measure).to_series().drop_nulls() for side, rows in lengths.items()}
    if any(column.is_empty() for column in values.values()):
        return []
    edges = np.unique(np.quantile(values["target"].to_numpy(), _BAND_EDGES, method="nearest"))
    is_whole = values["target"].dtype.is_integer()
    name = ("{:,}" if is_whole else "{:.3g}").format
    between = (
        " to ".join(dict.fromkeys([name(low), name(high - 1)]))
        if is_whole
        else f"{name(low)} to under {name(high)}"
        for low, high in pairwise(edges)
    )
    labels = [f"under {name(edges[0])}", *between, f"{name(edges[-1])} or more"]
    shares = {
        side: np.bincount(np.searchsorted(edges, column, "right"), minlength=len(labels))
        / len(column)
        for side, column in values.items()
    }
    return _lines(pl.DataFrame({"label": labels, **shares}))


def _distinctive_words(
    texts_of: Callable[[Shard], Texts], sides: Sides, rows: Mapping[str, int]
) -> list[Line]:
    """Those that the chosen most surely favour over the pool, then those that they most avoid."""

    def frequencies(shard: Shard) -> pl.DataFrame:
        counts = texts_of(shard).without_marks().bag().group_by("id").len()
        return counts.select("len", label=shard.words(counts["id"].to_numpy()))

    counts = _side_by_side(
        {side: pl.concat(in_parallel(frequencies, shards)) for side, shards in sides.items()}
    )
    if not all(counts[side].sum() for side in sides):
        return []
    # Against all of a side's words, or longer texts would seem to favour every common one.
    chosen, pool = pl.col("chosen") + 1, pl.col("pool") + 1
    log_ratio = (chosen / pl.col("chosen").sum()).log() - (pool / pl.col("pool").sum()).log()
    ordered = counts.select(
        "label",
        *(pl.col(side) / rows[side] for side in sides),
        z=log_ratio / (1 / chosen + 1 / pool).sqrt(),
    ).sort("z", "label", descending=True)
    favoured = ordered.filter(pl.col("chosen") > pl.col("pool")).head(_WORDS)
    avoided = ordered.filter(pl.col("chosen") < pl.col("pool")).tail(_WORDS // 2)
    return _lines(pl.concat([favoured, avoided]).drop("z"))


def _side_by_side(counts: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    named = [rows.cast({"len": pl.Int64}).rename({"len": side}) for side, rows in counts.items()]
    return pl.concat(named, how="diagonal").group_by("label").sum()


def _examples(rows: pl.DataFrame, pool: Sequence[Shard]) -> list[SelectedPair]:
    cut = pl.col("document", "summary").str.head(_EXAMPLE_CHARACTERS)
    records = fetch(rows, pool).select("rank", "score", "source", "id", cut)
    return [SelectedPair(**record) for record in records.iter_rows(named=True)]


def _lines(rows: pl.DataFrame) -> list[Line]:
    return [Line(**row) for row in rows.iter_rows(named=True)]
