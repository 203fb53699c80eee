"""A document on each line of one file, and its summary on the same line of another."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

import polars as pl

from sumsift.corpus.readers.source import Source, batched
from sumsift.corpus.readers.text import TextFile
from sumsift.corpus.readers.values import TEXTS
from sumsift.errors import InputError


def read(source: Source) -> Iterator[pl.DataFrame]:
    texts = [TextFile(file, source.reading.encoding) for file in source.files]
    for batch in batched(islice(_rows(texts), source.limit), lambda row: sum(map(len, row))):
        frame = pl.DataFrame({"document": [row[0] for row in batch]}, {"document": pl.String})
        summaries = pl.Series("summary", [row[1:] for row in batch], TEXTS)
        yield frame.with_columns(summaries) if len(texts) > 1 else frame


def _rows(texts: Sequence[TextFile]) -> Iterator[list[str]]:
    counts, filled = [0] * len(texts), [0] * len(texts)  # the last line, and the last with text
    for number, lines in enumerate(zip_longest(*map(_lines, texts)), 1):
        row = [(line or "").strip() for line in lines]
        for file, line in enumerate(lines):
            counts[file] += line is not None
            filled[file] = number if row[file] else filled[file]
        if any(row):
            yield row
    for file in range(1, len(texts)):
        if counts[file] != counts[0] and filled[file] != filled[0]:
            raise InputError(
                f"{texts[0].path} has {counts[0]:,} lines, but {texts[file].path} has "
                f"{counts[file]:,}. Each line of one must go with the same line of the other: "
                "look for a missing line, or for a line break within a text."
            )


def _lines(text: TextFile) -> Iterator[str]:
    """A stray carriage return, of which scraped articles have many, must not shift the lines."""
    return text.lines("\n" if "\n" in text.start("") else None)
