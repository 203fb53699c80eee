"""One reader for each format. A new format goes into `READERS`, its extensions into `FORMATS`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from sumsift.corpus import limits
from sumsift.corpus.discovery import remote
from sumsift.corpus.discovery.parts import Part
from sumsift.corpus.readers import columnar, delimited, jsonl, plain, workbook
from sumsift.corpus.readers.base import ReadRequest, as_text, rejoined
from sumsift.corpus.schema import ReadOptions

# A reader yields at least one frame, and all its frames have the same columns and types.
# It knows nothing of roles or cleaning: its columns are the file's.
Reader = Callable[[ReadRequest], Iterator[pl.DataFrame]]

READERS: dict[str, Reader] = {
    "arrow": columnar.read_arrow,
    "csv": delimited.read,
    "jsonl": jsonl.read,
    "lines": plain.read_lines,
    "parquet": columnar.read_parquet,
    "stories": plain.read_stories,
    "texts": plain.read_texts,
    "xlsx": workbook.read,
}


def local_files(part: Part) -> list[Path]:
    is_remote = remote.is_remote(part.location)
    return [remote.download(part.location, part.etag)] if is_remote else part.files()


def read_frames(
    part: Part, options: ReadOptions, limit: int | None = None, *, fast_path: bool = False
) -> Iterator[pl.DataFrame]:
    """The part's rows in batches. With a `limit`, it stops at the batch that reaches so many."""
    request, rows = ReadRequest(part, local_files(part), options, limit, fast_path), 0
    for frame in READERS[part.format](request):
        if frame.estimated_size() > limits.ROW_BYTES and _largest_row(frame) > limits.ROW_BYTES:
            raise limits.row_too_large(part.location)
        yield rejoined(frame) if part.format in ("csv", "xlsx") else frame
        rows += frame.height
        if limit is not None and rows >= limit:
            return


def _largest_row(frame: pl.DataFrame) -> int:
    sizes = (as_text(column).str.len_bytes().fill_null(0).to_numpy() for column in frame)
    return int(np.sum(list(sizes), axis=0).max())
