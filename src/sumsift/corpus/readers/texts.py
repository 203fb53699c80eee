"""A folder with a plain text file for each document, and perhaps others for their summaries."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from sumsift.corpus.formats import name_as_text, uncompressed
from sumsift.corpus.readers.source import Source, batched
from sumsift.corpus.readers.text import TextFile
from sumsift.corpus.readers.values import TEXTS

_COLUMNS = pl.Schema({"id": pl.String(), "document": pl.String(), "summary": TEXTS})


def read(source: Source) -> Iterator[pl.DataFrame]:
    def content(file: Path | None) -> str:
        return TextFile(file, source.reading.encoding).whole().strip() if file else ""

    pairs = source.part.pairs()
    has_summaries = any(pair.summaries for pair in pairs)
    rows = (
        (
            source.part.id_prefix + name_as_text(uncompressed(pair.first).stem),
            content(pair.document),
            list(map(content, pair.summaries)),
        )
        for pair in pairs[: source.limit]
    )
    for batch in batched(rows, lambda row: len(row[1]) + sum(map(len, row[2]))):
        frame = pl.DataFrame(batch, _COLUMNS, orient="row")
        yield frame if has_summaries else frame.drop("summary")
