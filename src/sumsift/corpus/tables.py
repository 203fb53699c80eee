"""The header and the rows of a table as people save it: below a title, and with any separator."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sumsift.core.errors import InputError
from sumsift.corpus import limits
from sumsift.corpus.decoding import TextFile
from sumsift.corpus.names import KNOWN_NAMES, distinct, plain

LINES_SEARCHED = 50
_LINES_IN_HEADER = 10  # a spreadsheet's heading may hold line breaks
_LONGEST_HEADER = 2**17
_JSON = re.compile(r'\s*+\[?\s*+\{\s*"')
_WELL_QUOTED = re.compile(r'"(?:[^"]|"")*+"')

Numbered = tuple[int, Sequence[str]]  # a row's line, and its cells


@dataclass(frozen=True)
class Header:
    cells: Sequence[str]
    separator: str
    last_line: int
    known_names: int

    @property
    def width(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def spaced(self) -> bool:
        """Whether the table was typed with a space after each separator."""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])

    def names(self, filled: set[int], place: object) -> dict[int, str]:
        """The columns' names by position. One with no name counts only if it is `filled`."""
        names = {}
        for position, cell in enumerate(self.cells):
            name = cell.strip().strip('"') if self.spaced else cell.strip()
            if name or position in filled:
                names[position] = name or f"column_{position + 1}"
        limits.check_columns(len(names), place)
        return dict(zip(names, distinct(list(names.values())), strict=True))


def header_among(rows: Iterable[Numbered], given: Sequence[str]) -> Header | None:
    """The row with the most usual or `given` names. Failing that, the first of short cells."""
    return max(_candidates(rows, "", given), key=_merit, default=None)


def header_of(text: TextFile, given: Sequence[str]) -> Header | None:
    """The best header among a file's first lines, with the separator that makes it so."""
    # csv.Sniffer and CleverCSV go by the rows, and take the commas of prose for separators.
    csv.field_size_limit(2**31 - 1)  # the default is less than a long report
    lines = [line[:_LONGEST_HEADER] for line in islice(text.lines(), LINES_SEARCHED)]
    separators = "\t,;|" if ".tsv" in text.path.name.lower() else ",\t;|"
    found = (_candidates(_parsed(lines, each), each, given) for each in separators)
    return max((header for headers in found for header in headers), key=_merit, default=None)


def rows_below(header: Header, text: TextFile, limit: int | None) -> Iterator[Numbered]:
    """Each row that holds anything, with the line on which it starts."""
    bare = header.separator == "\t" and _quotes_are_text(text, header, limit)
    line, size = header.last_line + 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        for each in islice(text.lines(), header.last_line, None):
            if (size := size + len(each)) > limits.ROW_BYTES:  # as after a quote left open
                raise limits.row_too_large(f"{text.path}, line {line}")
            yield each

    # Arrow's reader lets an open quote swallow rows, and Polars' pads a row that is cut off.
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
        raise bad_row(text.path, header, line, f"a quote {fault}") from None


def bad_row(path: Path, header: Header, line: int, fault: str) -> InputError:
    if header.known_names:
        return InputError(
            f"{path}, line {line}: {fault}. Put quotes around each value that holds a separator, "
            "a quote or a line break, and double the quotes inside it; or export the table again."
        )
    return InputError(
        f"{path} does not look like a table with a header: it has no usual column name, and "
        f"line {line} does not fit line {header.last_line}. Start the file with a row of names, "
        "such as document,summary, or name your columns with --document-column. If it is one "
        "document, give a folder on this machine that holds only such files. If it has a "
        "prediction on each line, give the references' file with --references-file."
    )


def holds_json(text: TextFile) -> bool:
    return bool(_JSON.match(text.start()))


def is_table(file: Path) -> bool:
    """Whether a file holds rows rather than prose. One that cannot be read does not."""
    try:
        text = TextFile(file, None, quiet=True)
        if holds_json(text):
            return True
        header = header_of(text, [])
        if header is None or header.width < 2:
            return False
        if header.known_names > 1:
            return True
        if any(len(cell.split()) > 3 or cell.endswith((".", "!", "?")) for cell in header.cells):
            return False
        widths = [len(cells) for _, cells in islice(rows_below(header, text, 20), 20)]
    except InputError:
        return False
    return len(widths) > 1 and set(widths) == {len(header.cells)}


def _quotes_are_text(text: TextFile, header: Header, limit: int | None) -> bool:
    """Whether a TSV file quotes nothing: each line is a row, and a value opens with a quote."""
    stray = False
    lines = (line for line in islice(text.lines(), header.last_line, None) if line.strip())
    for line in islice(lines, limit):
        cells = line.removesuffix("\n").split("\t")
        if len(cells) != len(header.cells):
            return False
        stray = stray or any(c.startswith('"') and not _WELL_QUOTED.fullmatch(c) for c in cells)
    return stray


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


def _candidates(rows: Iterable[Numbered], separator: str, given: Sequence[str]) -> Iterator[Header]:
    named = set(map(plain, given)) - {""}
    widest_above = 0
    for line, cells in rows:
        names = {plain(cell) for cell in set(cells) if len(cell) < 200}
        header = Header(cells, separator, line, len(names & (KNOWN_NAMES | named)))
        # One known word below an equally wide row is a value, such as the category "article".
        if header.width > widest_above or header.known_names > 1 or names & named:
            yield header
        widest_above = max(widest_above, header.width)
