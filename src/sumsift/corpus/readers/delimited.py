"""CSV, TSV and the like. Every value is text, so `007` and `NA` stay as they are."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl

from sumsift.corpus import limits
from sumsift.corpus.part import ReadOptions
from sumsift.corpus.readers import jsonl
from sumsift.corpus.readers.header import Header, Numbered, find_header
from sumsift.corpus.readers.source import Source, batched
from sumsift.corpus.readers.text import TextFile
from sumsift.errors import InputError

_JSON = re.compile(r'\s*+\[?\s*+\{\s*"')
_WELL_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_CURE = (
    "Put quotes around each value that holds a separator, a quote or a line break, and double the "
    "quotes inside it; or export the table again."
)


def read(source: Source) -> Iterator[pl.DataFrame]:
    text = TextFile(source.file, source.reading.encoding)
    if _JSON.match(text.start()):
        yield from jsonl.read(source)
        return
    header = find_header(text, source.reading)
    if header is None:
        yield pl.DataFrame()
        return
    rows = islice(_rows(text, header, source.limit), source.limit)
    start = list(islice(rows, 100))
    names = header.names([cells for _, cells in start], f"{text.path}, line {header.last_line}")
    fitted = (_fit(text, header, names, line, cells) for line, cells in chain(start, rows))
    for batch in batched(fitted, lambda cells: sum(map(len, cells))):
        yield pl.DataFrame(batch, dict.fromkeys(names.values(), pl.String), orient="row")


def is_table(file: Path) -> bool:
    """Or is it prose? A file that cannot be read is left to its reader to refuse."""
    try:
        text = TextFile(file, None, quiet=True)
        if _JSON.match(text.start()):
            return True
        header = find_header(text, ReadOptions())
        if header is None or header.width < 2:
            return False
        if header.known_names > 1:
            return True
        if any(len(cell.split()) > 3 or cell.endswith((".", "!", "?")) for cell in header.cells):
            return False
        widths = [len(cells) for _, cells in islice(_rows(text, header, 20), 20)]
    except InputError:
        return False
    return len(widths) > 1 and set(widths) == {len(header.cells)}


def _rows(text: TextFile, header: Header, limit: int | None) -> Iterator[Numbered]:
    """Each row that holds anything, with the line on which it starts."""
    bare = header.separator == "\t" and _quotes_are_text(text, header, limit)
    line, size = header.last_line + 1, 0

    def lines() -> Iterator[str]:
        """One open quote would otherwise gather all the rest of the file."""
        nonlocal size
        for each in islice(text, header.last_line, None):
            if (size := size + len(each)) > limits.ROW_BYTES:
                raise limits.row_too_large(f"{text.path}, line {line}")
            yield each

    rows = csv.reader(
        lines(),
        delimiter=header.separator,
        quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
        skipinitialspace=header.spaced,
        strict=True,
    )
    try:
        for cells in rows:
            # Files joined end to end repeat their header.
            if any(cell.strip() for cell in cells) and cells != header.cells:
                yield line, cells
            line, size = header.last_line + rows.line_num + 1, 0
    except csv.Error as error:
        cut_off = "end of data" in str(error)
        fault = "is never closed, so the file may be cut off" if cut_off else "is out of place"
        raise _refusal(text, header, line, f"a quote {fault}") from None


def _quotes_are_text(text: TextFile, header: Header, limit: int | None) -> bool:
    """Many TSV files quote nothing: each line is a whole row, and a value may open with a quote."""
    stray = False
    lines = (line for line in islice(text, header.last_line, None) if line.strip())
    for line in islice(lines, limit):
        cells = line.removesuffix("\n").split("\t")
        if len(cells) != len(header.cells):
            return False
        stray = stray or any(c.startswith('"') and not _WELL_QUOTED.fullmatch(c) for c in cells)
    return stray


def _fit(
    text: TextFile, header: Header, names: dict[int, str], line: int, cells: list[str]
) -> list[str]:
    overflows = any(cell.strip() for position, cell in enumerate(cells) if position not in names)
    if not overflows and len(cells) > max(names):
        return [cells[position] for position in names]
    raise _refusal(
        text,
        header,
        line,
        f"the header has {len(names)} columns separated by {header.separator!r}, but this row has "
        f"{len(cells)}, so it is cut off or wrongly quoted",
    )


def _refusal(text: TextFile, header: Header, line: int, fault: str) -> InputError:
    if header.known_names:
        return InputError(f"{text.path}, line {line}: {fault}. {_CURE}")
    return InputError(
        f"{text.path} does not look like a table with a header: it has no usual column name, and "
        f"line {line} does not fit line {header.last_line}. Start the file with a row of names, "
        "such as document,summary, or name your columns with --document-column. If it is one "
        "document, give a folder on this machine that holds only such files."
    )
