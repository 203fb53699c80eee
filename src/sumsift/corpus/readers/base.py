"""What the readers share: their request, the size of their batches, and values as text."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from sumsift.corpus.discovery.parts import Part
from sumsift.corpus.schema import ReadOptions

BATCH_ROWS = 1_000
BATCH_BYTES = 8 * 2**20

Row = TypeVar("Row")
TEXTS = pl.List(pl.String)
# Values of no one shape, already written as JSON. The type keeps them from passing for prose.
NESTED = pl.Struct({"json": pl.String})
_CONTINUED = re.compile(r"(.*) \(continued (\d+)\)", re.DOTALL)


class IrregularError(Exception):
    """A fast path met a row unlike the first ones. Read again from the start without it."""


@dataclass(frozen=True)
class ReadRequest:
    part: Part
    files: list[Path]
    options: ReadOptions
    limit: int | None = None  # a reader that looks ahead need not look beyond so many rows
    fast_path: bool = False  # the reader may take the first rows for typical of all

    @property
    def file(self) -> Path:
        """The only file, in the formats that have one."""
        (file,) = self.files
        return file

    @property
    def given_names(self) -> list[str]:
        """The columns that the user named, which help to find a header."""
        return list(self.options.named_columns().values())


def batched(rows: Iterable[Row], size_of: Callable[[Row], int]) -> Iterator[list[Row]]:
    """Batches bounded in rows and in size. No rows give one empty batch."""
    batch: list[Row] = []
    size = 0
    for row in rows:
        if len(batch) >= BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(row)
        size += size_of(row)
    yield batch


@cache
def warn_once(message: str) -> None:
    """Log a warning, unless this process has logged it before."""
    logging.getLogger(__name__).warning("%s", message)


def to_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def as_text(column: pl.Series) -> pl.Series:
    """The column as text: nested values as JSON, and bytes that are not UTF-8 as hexadecimal."""
    column = column.alias("")  # Polars takes a name such as "*" for a pattern
    if column.dtype == NESTED:
        return column.struct.field("json")
    if column.dtype.is_nested():
        return pl.Series(map(to_text, column.to_list()), dtype=pl.String)
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    if column.dtype == pl.Binary:
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError:
            return column.bin.encode("hex")
    return column.cast(pl.String)


def as_flat(column: pl.Series) -> pl.Series:
    """Numbers, truth values and dates as they are, and everything else as text."""
    kept = column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime)
    return column if kept else as_text(column)


def continuing(name: str, number: int) -> str:
    """The heading of a column that goes on with the texts which were too long for their cells."""
    return f"{name} (continued {number})"


def rejoined(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with each text whole again that goes on in such columns."""
    found = filter(None, map(_CONTINUED.fullmatch, rows.columns))
    for part in sorted(found, key=lambda part: int(part[2])):
        if part[1] in rows.columns:
            whole = rows[part[1]] + rows[part[0]].fill_null("")
            rows = rows.with_columns(whole.alias(part[1])).drop(pl.selectors.by_name(part[0]))
    return rows
