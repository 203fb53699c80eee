"""Rows as a workbook that opens readable, and whose long texts go on in further columns."""

import io
import math
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import polars as pl

from sumsift.core.errors import InputError
from sumsift.corpus.readers.base import as_text, continuing

_MOST_ROWS, _CELL_UNITS = 2**20 - 1, 32_767  # Excel's limits. It counts units of UTF-16.
_EXACT = 10**15  # a larger whole number, such as an id, would lose digits
# A character may take two units. A cut lies within a word, since spaces at a cell's edge get lost.
_PIECE = re.compile(r".{1,16000}(?:\Z|(?<=\w)(?=\w))|.{1,16000}", re.DOTALL)
_NARROWEST, _WIDEST, _TO_FILL = 8, 60, 45  # characters
_LINE_POINTS, _MOST_LINES = 15, 16


def write_workbook(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    """A text is never a formula or a link. A column without values is one to type texts into."""
    from xlsxwriter import Workbook

    columns = [part for column in _joined(frames) for part in _in_cells(column)]
    content = io.BytesIO()
    # In memory, or it puts the user's text into temporary files, on another disk.
    with Workbook(content, {"in_memory": True}) as book:
        page, wrapped = book.add_worksheet(), {"text_wrap": True, "valign": "top"}
        # Without "@", Excel takes a typed "- item" for a formula, and "1/2" for a date.
        plain, typed = book.add_format(wrapped), book.add_format(wrapped | {"num_format": "@"})
        bold, lines = book.add_format({"bold": True, "bottom": 1}), [1] * len(columns[0][1])
        for place, (name, values) in enumerate(columns):
            width = _width(name, values)
            is_empty = all(value is None for value in values)
            page.set_column(place, place, width, typed if is_empty else plain)
            page.write_string(0, place, name, bold)
            for row, value in enumerate(values):
                if isinstance(value, str):
                    page.write_string(row + 1, place, value, plain)
                    lines[row] = max(lines[row], _lines(value, width))
                elif value is not None:
                    page.write(row + 1, place, value, plain)
        for row, count in enumerate(lines, 1):
            page.set_row(row, _LINE_POINTS * min(count, _MOST_LINES))
        page.freeze_panes(1, int(columns[0][0] == "id"))
        page.autofilter(0, 0, len(lines), len(columns) - 1)
    file.write(content.getvalue())


def _joined(frames: Iterator[pl.DataFrame]) -> pl.DataFrame:
    taken, rows = [], 0
    for frame in frames:
        if (rows := rows + frame.height) > _MOST_ROWS:
            raise InputError(f"a workbook holds {_MOST_ROWS:,} rows. Write .parquet or .csv.")
        taken.append(frame)
    return pl.concat(taken, how="diagonal_relaxed")


def _in_cells(column: pl.Series) -> Iterator[tuple[str, list[Any]]]:
    """The column's heading and values, and those of the columns that continue it."""
    if column.dtype.is_float() or column.dtype.is_integer() or column.dtype == pl.Boolean:
        yield column.name, [it if it is None or abs(it) < _EXACT else str(it) for it in column]
        return
    texts = list(map(_pieces, as_text(column).str.replace_all("\r\n", "\n")))
    for number in range(max([1, *map(len, texts)])):
        name = continuing(column.name, number) if number else column.name
        yield name, [pieces[number] if pieces[number:] else None for pieces in texts]


def _pieces(text: str | None) -> list[str]:
    if not text or len(text.encode("utf-16-le")) <= 2 * _CELL_UNITS:
        return [text] if text else []
    return _PIECE.findall(text)


def _width(name: str, values: list[Any]) -> int:
    lengths = [len(it) if isinstance(it, str) else _NARROWEST for it in values if it is not None]
    heading = len(name) + 4  # with the filter's button
    return min(_WIDEST, max(_NARROWEST, heading, max(lengths, default=_TO_FILL) + 2))


def _lines(text: str, width: int) -> int:
    """About how many it wraps into. A wide character, as in Japanese, has about twice the bytes."""
    sizes = ((len(line) + len(line.encode())) / 2 for line in text.splitlines())
    return sum(max(1, math.ceil(size / (0.9 * width))) for size in sizes)
