"""Find a table's separator and header, which titles and notes may precede."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sumsift.corpus import limits
from sumsift.corpus.names import USUAL_NAMES, plain
from sumsift.corpus.part import ReadOptions
from sumsift.corpus.readers.text import TextFile
from sumsift.errors import InputError

LINES_SEARCHED = 50
_LINES_IN_HEADER = 10  # a spreadsheet's heading may hold line breaks
_LONGEST_HEADER = 2**17
_USUAL = {name for groups in USUAL_NAMES.values() for group in groups for name in group}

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


def find_header(text: TextFile, reading: ReadOptions) -> Header | None:
    """The row with the most column names that we know. Failing that, the first of short cells."""
    csv.field_size_limit(2**31 - 1)  # the default is less than a long report
    lines = [line[:_LONGEST_HEADER] for line in islice(text, LINES_SEARCHED)]
    separators = "\t,;|" if ".tsv" in text.path.name.lower() else ",\t;|"
    found = (_candidates(_parsed(lines, each), each, reading) for each in separators)
    return max((header for headers in found for header in headers), key=_merit, default=None)


def header_among(rows: Iterable[Numbered], reading: ReadOptions) -> Header | None:
    """The same, for rows that are cells already."""
    return max(_candidates(rows, "", reading), key=_merit, default=None)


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


def _candidates(rows: Iterable[Numbered], separator: str, reading: ReadOptions) -> Iterator[Header]:
    named = reading.model_dump(exclude={"encoding"}).values()
    given = {plain(name) for name in named if name} - {""}
    widest_above = 0
    for line, cells in rows:
        names = {plain(cell) for cell in set(cells) if len(cell) < 200}
        header = Header(cells, separator, line, len(names & (_USUAL | given)))
        # One known word below an equally wide row is a value, such as the category "article".
        if header.width > widest_above or header.known_names > 1 or names & given:
            yield header
        widest_above = max(widest_above, header.width)
