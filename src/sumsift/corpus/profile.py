"""A short account of an ingested corpus, in which a wrongly chosen column is plain to see."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from sumsift.corpus.schema import SCHEMA
from sumsift.corpus.shards import count_rows, read_records
from sumsift.text.scripts import all_spaced
from sumsift.text.words import one_line, word_count

_WIDTH, _LABEL = 80, 20
_MEASURED_ROWS = 2_000
_NAMED = 4
_WITHOUT_A_COLUMN = {
    "summary": "none; name a column with --summary-column",
    "id": "made from the text",
}

Line = tuple[str, str]


def profile(columns: Mapping[str, Mapping[str, str]], shards: Sequence[Path]) -> str:
    """`columns` has, for each part by name, the column that was taken for each role."""
    rows = count_rows(shards)
    sample = _spread_over(shards, rows // _MEASURED_ROWS + 1)
    blocks = [
        *_columns_taken(columns),
        (f"{rows:,} rows", [*_counts(shards), *_lengths(sample)]),
        ("The first row", [(name, sample[name][0] or "") for name in SCHEMA.names[:3]]),
    ]
    return "\n".join(
        one_line(title, _WIDTH)
        + "".join(
            f"\n  {label:{_LABEL - 2}}{one_line(text, _WIDTH - _LABEL)}"
            for label, text in lines
            if text
        )
        for title, lines in blocks
    )


def _columns_taken(columns: Mapping[str, Mapping[str, str]]) -> Iterator[tuple[str, list[Line]]]:
    alike = defaultdict(list)
    for part, taken in columns.items():
        alike[tuple(taken.items())].append(part)
    for roles, (first, *others) in alike.items():
        lines = [(role, f"from '{name}'") for role, name in roles]
        lines += [line for line in _WITHOUT_A_COLUMN.items() if line[0] not in dict(roles)]
        yield f"Columns of {first}" + (f" and {len(others):,} more" if others else ""), lines


def _counts(shards: Sequence[Path]) -> Iterator[Line]:
    splits, sources, with_references = Counter[str | None](), Counter[str | None](), 0
    extras: dict[str, None] = {}
    for shard in shards:
        rows = pl.read_parquet(shard, columns=["split", "source", "references"], glob=False)
        splits.update(dict(rows["split"].value_counts(sort=True).rows()))
        sources.update(dict(rows["source"].value_counts(sort=True).rows()))
        with_references += int((rows["references"].list.len() > 0).sum())
        extras |= dict.fromkeys(pq.read_schema(shard).names[len(SCHEMA) :])
    yield "splits", _commonest(splits) if any(splits) else "none given"
    yield "sources", _commonest(sources) if len(sources) > 1 else ""
    yield "several summaries", f"in {with_references:,} rows" if with_references else ""
    yield "other columns", ", ".join(extras)


def _commonest(counts: Counter[str | None]) -> str:
    if len(counts) > _NAMED:
        return f"{len(counts):,}, most rows in {counts.most_common(1)[0][0]}"
    return ", ".join(f"{name or 'none'} {count:,}" for name, count in counts.most_common())


def _lengths(sample: pl.DataFrame) -> Iterator[Line]:
    medians = []
    for name in ("document", "summary"):
        texts = all_spaced(sample[name].drop_nulls())
        if len(words := pl.select(word_count(pl.lit(texts))).to_series()):
            low, median, high = (round(words.quantile(share) or 0) for share in (0.05, 0.5, 0.95))
            medians.append(median)
            yield f"{name} words", f"median {median:,}; nine in ten have {low:,} to {high:,}"
    if medians[-1] > medians[0]:
        yield "note", "The summaries are the longer texts. Are the columns swapped?"


def _spread_over(shards: Sequence[Path], step: int) -> pl.DataFrame:
    return pl.concat(read_records(shard).gather_every(step) for shard in shards)
