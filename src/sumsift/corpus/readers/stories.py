"""One pair a file: CNN/DailyMail's .story files and XSum's .summary files."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from sumsift.corpus.formats import name_as_text, uncompressed
from sumsift.corpus.readers.source import Source, batched
from sumsift.corpus.readers.text import TextFile
from sumsift.errors import InputError

_COLUMNS = {"id": pl.String, "document": pl.String, "summary": pl.String}
_HIGHLIGHT = re.compile(r"^[ \t]*@highlight[ \t]*$", re.MULTILINE)
# XSum was released with both markers, and with two names for the summary.
_SECTION = re.compile(r"^[ \t]*\[(?:SN|XSUM)\]([A-Z-]+)\[(?:SN|XSUM)\][ \t]*$", re.MULTILINE)


def read(source: Source) -> Iterator[pl.DataFrame]:
    pairs = (_pair(file, source.reading.encoding) for file in source.files[: source.limit])
    for batch in batched(pairs, lambda pair: sum(map(len, pair))):
        yield pl.DataFrame(batch, _COLUMNS, orient="row")


def _pair(file: Path, encoding: str | None) -> tuple[str, str, str]:
    name, text = uncompressed(file), TextFile(file, encoding).whole()
    document, summary = _cnn(text) if name.suffix.lower() == ".story" else _xsum(text, file)
    return name_as_text(name.stem), document.strip(), summary.strip()


def _cnn(text: str) -> tuple[str, str]:
    article, *highlights = _HIGHLIGHT.split(text)
    lines = (" ".join(filter(None, map(str.strip, each.split("\n")))) for each in highlights)
    return article, "\n".join(filter(None, lines))


def _xsum(text: str, file: Path) -> tuple[str, str]:
    before, *marked = _SECTION.split(text)
    if before.strip() and not marked:
        raise InputError(
            f"{file} has no [SN]RESTBODY[SN] line, so it is not an XSum file. "
            "Move it out of the corpus, or put the pairs in a CSV or JSON Lines file."
        )
    sections = dict(zip(marked[::2], marked[1::2], strict=True))
    summary = sections.get("FIRST-SENTENCE") or sections.get("INTRODUCTION", "")
    return sections.get("RESTBODY", ""), summary
