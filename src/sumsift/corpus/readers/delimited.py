"""CSV, TSV and the like, and their headers. Every value is text, so `007` and `NA` stay so."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import polars as pl

from sumsift.corpus import limits
from sumsift.corpus.names import KNOWN_NAMES, plain
from sumsift.corpus.readers import jsonl
from sumsift.corpus.readers.base import ReadRequest, batched
from sumsift.corpus.readers.text import TextFile
from sumsift.corpus.schema import ReadOptions
from sumsift.errors import InputError

_JSON = re.compile(r'\s*+\[?\s*+\{\s*"')
_WELL_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_FIX = (
    "Put quotes around each value that holds a separator, a quote or a line break, and double the "
    "quotes inside it; or export the table again."
)
LINES_SEARCHED = 50
_LINES_IN_HEADER = 10  # a spreadsheet's heading may hold line breaks
_LONGEST_HEADER = 2**17

Numbered = tuple[int, list[str]]  # a row's line, and its cells


@dataclass(frozen=True)
class Header:
    cells: list[str]
    separator: str
    last_line: int
    known_names: int

    @property
    def width(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def spaced(self) -> bool:
        """Was the table typed with a space after each separator?"""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])

    def names(self, start: Sequence[list[str]], place: str) -> dict[int, str]:
        """By position. A column with no name and no values is a spreadsheet's padding."""
        names = {}
        for position, cell in enumerate(self.cells):
            name = cell.strip().strip('"') if self.spaced else cell.strip()
            if name or any(row[position].strip() for row in start if position < len(row)):
                names[position] = name or f"column_{position + 1}"
        limits.check_columns(len(names), place)
        for name, count in Counter(names.values()).items():
            if count > 1:
                raise InputError(
                    f"{place}: {count} columns are called '{name[:40]}'. Give each column a name "
                    "of its own in the header."
                )
        return names


def read(request: ReadRequest) -> Iterator[pl.DataFrame]:
    text = TextFile(request.file, request.options.encoding)
    if _JSON.match(text.start()):
        yield from jsonl.read(request)
        return
    header = _find_header(text, request.options)
    if header is None:
        yield pl.DataFrame()
        return
    rows = islice(_rows(text, header, request.limit), request.limit)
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
        header = _find_header(text, ReadOptions())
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
        return InputError(f"{text.path}, line {line}: {fault}. {_FIX}")
    return InputError(
        f"{text.path} does not look like a table with a header: it has no usual column name, and "
        f"line {line} does not fit line {header.last_line}. Start the file with a row of names, "
        "such as document,summary, or name your columns with --document-column. If it is one "
        "document, give a folder on this machine that holds only such files. If it has a "
        "prediction on each line, give the references' file with --references-file."
    )


def _find_header(text: TextFile, options: ReadOptions) -> Header | None:
    """The row with the most column names that we know. Failing that, the first of short cells."""
    csv.field_size_limit(2**31 - 1)  # the default is less than a long report
    lines = [line[:_LONGEST_HEADER] for line in islice(text, LINES_SEARCHED)]
    separators = "\t,;|" if ".tsv" in text.path.name.lower() else ",\t;|"
    found = (_candidates(_parsed(lines, each), each, options) for each in separators)
    return max((header for headers in found for header in headers), key=_merit, default=None)


def header_among(rows: Iterable[Numbered], options: ReadOptions) -> Header | None:
    """The same, for rows that are cells already."""
    return max(_candidates(rows, "", options), key=_merit, default=None)


def _merit(header: Header) -> tuple[int, ...]:
    if header.known_names:
        return header.known_names, header.width, -header.last_line
    # Prose splits at its commas into many cells, but they do not look like names.
    like_names = header.width > 1 and all(len(cell) <= 40 for cell in header.cells)
    return 0, like_names, -header.last_line, header.width


def _parsed(lines: list[str], separator: str) -> Iterator[Numbered]:
    for start in range(len(lines)):
        # Each line starts afresh, so that an open quote in a title cannot swallow the header.
        rows = csv.reader(lines[start : start + _LINES_IN_HEADER], delimiter=separator)
        cells = next(rows)
        yield start + rows.line_num, cells


def _candidates(rows: Iterable[Numbered], separator: str, options: ReadOptions) -> Iterator[Header]:
    named = options.named_columns().values()
    given = {plain(name) for name in named if name} - {""}
    widest_above = 0
    for line, cells in rows:
        names = {plain(cell) for cell in set(cells) if len(cell) < 200}
        header = Header(cells, separator, line, len(names & (KNOWN_NAMES | given)))
        # One known word below an equally wide row is a value, such as the category "article".
        if header.width > widest_above or header.known_names > 1 or names & given:
            yield header
        widest_above = max(widest_above, header.width)
