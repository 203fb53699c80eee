"""One reader for each format. A new format adds a module here and its extensions to `FORMATS`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from sumsift.corpus import bucket, hub, limits
from sumsift.corpus.part import Part, ReadOptions
from sumsift.corpus.readers import (
    aligned,
    arrow,
    delimited,
    jsonl,
    parquet,
    stories,
    texts,
    workbook,
)
from sumsift.corpus.readers.source import Source
from sumsift.corpus.readers.values import as_text

# A reader yields at least one frame, and all its frames have the same columns and types.
# It knows nothing of roles or cleaning: its columns are the file's.
Reader = Callable[[Source], Iterator[pl.DataFrame]]

READERS: dict[str, Reader] = {
    "arrow": arrow.read,
    "csv": delimited.read,
    "jsonl": jsonl.read,
    "lines": aligned.read,
    "parquet": parquet.read,
    "stories": stories.read,
    "texts": texts.read,
    "xlsx": workbook.read,
}


def source_of(part: Part, reading: ReadOptions, limit: int | None = None) -> Source:
    if part.etag:
        return Source(part, [bucket.download(part.location, part.etag)], reading, limit)
    remote = hub.is_address(part.location)
    files = [hub.download(hub.Address.parse(part.location))] if remote else part.files()
    return Source(part, files, reading, limit)


def read_frames(
    part: Part, reading: ReadOptions, limit: int | None = None, *, hasty: bool = False
) -> Iterator[pl.DataFrame]:
    """The part's rows in batches. With a `limit`, no more of it is read than those rows need."""
    for frame in READERS[part.format](replace(source_of(part, reading, limit), hasty=hasty)):
        if frame.estimated_size() > limits.ROW_BYTES and _largest_row(frame) > limits.ROW_BYTES:
            raise limits.row_too_large(part.location)
        yield frame


def _largest_row(frame: pl.DataFrame) -> int:
    sizes = (as_text(column).str.len_bytes().fill_null(0).to_numpy() for column in frame)
    return int(np.sum(list(sizes), axis=0).max())
