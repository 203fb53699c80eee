"""Read one part of a corpus into sharded Parquet."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from sumsift import progress
from sumsift.corpus.clean import Cleaner
from sumsift.corpus.columns import choose_columns
from sumsift.corpus.fields import has_text, to_fields
from sumsift.corpus.part import Part, ReadOptions
from sumsift.corpus.readers import parquet, read_frames, source_of
from sumsift.corpus.readers.source import BATCH_ROWS, IrregularError
from sumsift.corpus.shards import write_shards

_ROLES = ("document", "summary", "id", "split", "source", "references")


@dataclass(frozen=True)
class Ingested:
    rows: int
    dropped: dict[str, int]  # reason -> rows
    columns: dict[str, str]  # role -> the file's column
    has_summaries: bool


def peek(part: Part, reading: ReadOptions) -> dict[str, str]:
    """Role -> the column taken for it, from the start of the part."""
    return _columns(next(read_frames(part, reading, BATCH_ROWS)), part, reading)


def column_names(part: Part, reading: ReadOptions) -> list[str]:
    return next(read_frames(part, reading, BATCH_ROWS)).columns


def count_rows(part: Part, reading: ReadOptions, up_to: int) -> int:
    """The rows before any is dropped, or `up_to` if there are more."""
    return min(up_to, _rows_listed(part, reading) or _rows_read(part, reading, up_to))


def ingest_part(part: Part, reading: ReadOptions, out: Path) -> Ingested:
    """Stream the part into `out/part-00000.parquet`, `part-00001.parquet` and so on."""
    try:
        return _ingest(part, reading, out, hasty=True)
    except IrregularError:
        return _ingest(part, reading, out, hasty=False)


def _ingest(part: Part, reading: ReadOptions, out: Path, *, hasty: bool) -> Ingested:
    frames = read_frames(part, reading, hasty=hasty)
    start = next(frames)
    columns = _columns(start, part, reading)
    # A column of summaries may be empty throughout, which only a pass of its own can show.
    has_summaries = "summary" in columns and (
        _any_summary([start], columns)
        or _any_summary(read_frames(part, reading, hasty=hasty), columns)
    )
    clean = Cleaner(part, columns, has_summaries)
    with progress.bar("rows", _rows_listed(part, reading)) as advance:
        rows = write_shards(map(clean, _reported(chain([start], frames), advance)), out)
    return Ingested(rows, dict(sorted(clean.dropped.items())), columns, has_summaries)


def _columns(start: pl.DataFrame, part: Part, reading: ReadOptions) -> dict[str, str]:
    return choose_columns(start, reading, _ROLES, ["document"], part.location)


def _any_summary(frames: Iterable[pl.DataFrame], columns: dict[str, str]) -> bool:
    own = {role: name for role, name in columns.items() if role.startswith("summary")}
    only = (pl.DataFrame([frame[name] for name in own.values()]) for frame in frames)
    summaries = (to_fields(frame, own, ()) for frame in only)
    return any(rows.select(has_text(pl.col("summary")).any()).item() for rows in summaries)


def _rows_listed(part: Part, reading: ReadOptions) -> int | None:
    """The number of rows, in the formats that tell it without being read."""
    if part.format == "parquet":
        return parquet.count(source_of(part, reading))
    if part.format == "texts":
        return len(part.pairs())
    return len(part.files()) if part.format == "stories" else None


def _rows_read(part: Part, reading: ReadOptions, up_to: int) -> int:
    return sum(frame.height for frame in read_frames(part, reading, up_to))


def _reported(frames: Iterable[pl.DataFrame], advance: progress.Advance) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield frame
        advance(frame.height)
