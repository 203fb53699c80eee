"""One reader for each format. A new format adds a module here and its extensions to `FORMATS`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from sumsift.corpus import bucket, hub
from sumsift.corpus.parts import Part, Reading
from sumsift.corpus.readers import delimited, jsonl, parquet, stories
from sumsift.corpus.readers.source import Source

# A reader yields at least one frame, and all its frames have the same columns and types.
# It knows nothing of roles or cleaning: its columns are the file's.
Reader = Callable[[Source], Iterator[pl.DataFrame]]

READERS: dict[str, Reader] = {
    "csv": delimited.read,
    "jsonl": jsonl.read,
    "parquet": parquet.read,
    "stories": stories.read,
}


def source_of(part: Part, reading: Reading, limit: int | None = None) -> Source:
    if part.etag:
        return Source([bucket.download(part.location, part.etag)], reading, limit)
    remote = hub.is_address(part.location)
    files = [hub.download(hub.Address.parse(part.location))] if remote else part.files()
    return Source(files, reading, limit)


def read_frames(
    part: Part, reading: Reading, limit: int | None = None, *, hasty: bool = False
) -> Iterator[pl.DataFrame]:
    """The part's rows in batches. With a `limit`, no more of it is read than those rows need."""
    return READERS[part.format](replace(source_of(part, reading, limit), hasty=hasty))
