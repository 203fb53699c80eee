"""Columns of any type as text."""

import json
from typing import Any

import polars as pl

TEXTS = pl.List(pl.String)
# Values of no one shape, already written as JSON. The type keeps them from passing for prose.
NESTED = pl.Struct({"json": pl.String})


def to_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def as_text(column: pl.Series) -> pl.Series:
    """Nested values become JSON, and bytes that are not UTF-8 become hexadecimal."""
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
