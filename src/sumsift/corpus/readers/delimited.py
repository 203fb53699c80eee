"""CSV, TSV and the like. Every value is text, so `007` and `NA` stay as they are."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from sumsift.corpus.readers import jsonl
from sumsift.corpus.readers.header import Header, find_header
from sumsift.corpus.readers.source import Source, batched
from sumsift.corpus.readers.text import TextFile
from sumsift.errors import InputError

_WELL_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_CURE = (
    "Put quotes around each value that holds a separator, a quote or a line break, and double the "
    "quotes inside it; or export the table again."
)


def read(source: Source) -> Iterator[pl.DataFrame]:
    csv.field_size_limit(2**31 - 1)  # the default is less than a long report
    text = TextFile(source.file, source.reading.encoding)
    if re.match(r'\s*\{\s*"', next(iter(text), "")):
        yield from jsonl.read(source)
        return
    header = find_header(text, source.reading)
    if header is None:
        yield pl.DataFrame()
        return
    rows = islice(_rows(text, header, source.limit), source.limit)
    start = list(islice(rows, 100))
    names = _column_names(text, header, [cells for _, cells in start])
    fitted = (_fit(text, header, names, line, cells) for line, cells in chain(start, rows))
    for batch in batched(fitted, lambda cells: sum(map(len, cells))):
        yield pl.DataFrame(batch, dict.fromkeys(names.values(), pl.String), orient="row")


def _rows(text: TextFile, header: Header, limit: int | None) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the line on which it starts."""
    bare = header.separator == "\t" and _quotes_are_text(text, header, limit)
    rows = csv.reader(
        islice(text, header.last_line, None),
        delimiter=header.separator,
        quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
        skipinitialspace=header.spaced,
        strict=True,
    )
    line = header.last_line + 1
    try:
        for cells in rows:
            # Files joined end to end repeat their header.
            if any(cell.strip() for cell in cells) and cells != header.cells:
                yield line, cells
            line = header.last_line + rows.line_num + 1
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


def _column_names(text: TextFile, header: Header, start: list[list[str]]) -> dict[int, str]:
    """Names by position. A column with no name and no values is a spreadsheet's padding."""
    names = {}
    for position, cell in enumerate(header.cells):
        name = cell.strip().strip('"') if header.spaced else cell.strip()
        if name or any(row[position].strip() for row in start if position < len(row)):
            names[position] = name or f"column_{position + 1}"
    for name, count in Counter(names.values()).items():
        if count > 1:
            raise InputError(
                f"{text.path}, line {header.last_line}: {count} columns are called "
                f"'{name[:40]}'. Give each column a name of its own in the header."
            )
    return names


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
        "such as document,summary, or name your columns with --document-column."
    )
