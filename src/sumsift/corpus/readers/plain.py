"""Plain text files, which have no columns of their own."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

import polars as pl

from sumsift.core.errors import InputError
from sumsift.corpus.decoding import TextFile
from sumsift.corpus.discovery.files import name_as_text, uncompressed
from sumsift.corpus.readers.base import TEXTS, ReadRequest, batched

_TEXT_COLUMNS = pl.Schema({"id": pl.String(), "document": pl.String(), "summary": TEXTS})
_STORY_COLUMNS = {"id": pl.String, "document": pl.String, "summary": pl.String}
_HIGHLIGHT = re.compile(r"^[ \t]*@highlight[ \t]*$", re.MULTILINE)
# XSum was released with both markers, and with two names for the summary.
_SECTION = re.compile(r"^[ \t]*\[(?:SN|XSUM)\]([A-Z-]+)\[(?:SN|XSUM)\][ \t]*$", re.MULTILINE)


def read_lines(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """A document on each line of one file, and its summary on the same line of another."""
    texts = [TextFile(file, request.options.encoding) for file in request.files]
    for batch in batched(_rows(texts), lambda row: sum(map(len, row))):
        frame = pl.DataFrame({"document": [row[0] for row in batch]}, {"document": pl.String})
        summaries = pl.Series("summary", [row[1:] for row in batch], TEXTS)
        yield frame.with_columns(summaries) if len(texts) > 1 else frame


def read_line_files(files: Sequence[Path], encoding: str | None) -> list[list[str]]:
    """The same line of each file, as a row."""
    return list(_rows([TextFile(file, encoding) for file in files]))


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
    """The file's lines. Where it has line feeds, a stray carriage return ends none."""
    return text.lines("\n" if "\n" in text.start(ending="") else None)


def read_texts(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """A folder with a file for each document, and perhaps others for their summaries."""

    def content(file: Path | None) -> str:
        return TextFile(file, request.options.encoding).whole().strip() if file else ""

    pairs = request.part.pairs()
    has_summaries = any(pair.summaries for pair in pairs)
    rows = (
        (
            request.part.id_prefix + name_as_text(uncompressed(pair.first).stem),
            content(pair.document),
            list(map(content, pair.summaries)),
        )
        for pair in pairs
    )
    for batch in batched(rows, lambda row: len(row[1]) + sum(map(len, row[2]))):
        frame = pl.DataFrame(batch, _TEXT_COLUMNS, orient="row")
        yield frame if has_summaries else frame.drop("summary")


def read_stories(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """One pair a file: CNN/DailyMail's .story files and XSum's .summary files."""
    pairs = (_pair(file, request.options.encoding) for file in request.files)
    for batch in batched(pairs, lambda pair: sum(map(len, pair))):
        yield pl.DataFrame(batch, _STORY_COLUMNS, orient="row")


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
