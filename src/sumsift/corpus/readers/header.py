"""Find a text table's separator and header, which titles and notes may precede."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sumsift.corpus.names import USUAL_NAMES, plain
from sumsift.corpus.parts import Reading
from sumsift.corpus.readers.text import TextFile

_LINES_SEARCHED = 50
_LINES_IN_HEADER = 10  # a spreadsheet's heading may hold line breaks
_USUAL = {name for groups in USUAL_NAMES.values() for group in groups for name in group}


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


def find_header(text: TextFile, reading: Reading) -> Header | None:
    """The row with the most column names that we know. Failing that, the first of short cells."""
    lines = list(islice(text, _LINES_SEARCHED))
    given = (reading.document, reading.summary, reading.id, reading.split)
    known = _USUAL | {plain(name) for name in given if name}
    separators = "\t,;|" if ".tsv" in text.path.name.lower() else ",\t;|"
    found = [each for separator in separators for each in _candidates(lines, separator, known)]
    return max(found, key=_merit, default=None)


def _merit(header: Header) -> tuple[int, ...]:
    if header.known_names:
        return header.known_names, header.width, -header.last_line
    # Prose splits at its commas into many cells, but they do not look like names.
    like_names = header.width > 1 and all(len(cell) <= 40 for cell in header.cells)
    return 0, like_names, -header.last_line, header.width


def _candidates(lines: list[str], separator: str, known: set[str]) -> Iterator[Header]:
    widest_above = 0
    for start in range(len(lines)):
        # Each line starts afresh, so that an open quote in a title cannot swallow the header.
        rows = csv.reader(lines[start : start + _LINES_IN_HEADER], delimiter=separator)
        cells = next(rows)
        names = len({plain(cell) for cell in cells if len(cell) < 200} & known)
        header = Header(cells, separator, start + rows.line_num, names)
        # One known word below an equally wide row is a value, such as the category "article".
        if header.width > widest_above or names > 1:
            yield header
        widest_above = max(widest_above, header.width)
