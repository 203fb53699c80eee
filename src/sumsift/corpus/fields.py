"""Turn a file's columns into the fields of the record. No row is dropped here."""

import json
from collections.abc import Collection
from contextlib import suppress

import polars as pl

from sumsift.corpus.names import plain
from sumsift.corpus.readers.base import TEXTS, as_flat, as_text
from sumsift.errors import InputError

# A list of such a name holds the sentences of one summary, not alternatives to each other.
_IN_SENTENCES = ("highlights", "abstract", "abstracttext")


def to_fields(
    frame: pl.DataFrame, columns: dict[str, str], reserved: Collection[str]
) -> pl.DataFrame:
    """A column for each role in `columns`, then the extra ones, which avoid `reserved` names."""
    fields = {
        role: label(frame[name]) if role in ("id", "source", "split") else _prose(frame[name])
        for role, name in columns.items()
        if not role.startswith(("summary", "references"))
    }
    if "summary" in columns:
        fields["summary"], fields["references"] = _summaries(frame, columns)
    extras = [name for name in frame.columns if name not in columns.values()]
    for name in extras:
        free = name.replace("\0", "") or "unnamed"  # Arrow cannot hold a NUL in a name
        while free in reserved or free in fields or (free != name and free in extras):
            free = f"original_{free}"
        fields[free] = as_flat(frame[name])
    return pl.DataFrame(fields)


def has_text(text: pl.Expr) -> pl.Expr:
    return text.str.contains(r"\S").fill_null(False)


def label(column: pl.Series) -> pl.Series:
    """Text, or null where it is blank."""
    text = as_text(column.fill_nan(None) if column.dtype.is_float() else column)
    if column.dtype.is_float():  # pandas turns whole numbers into floats once one is missing
        text = text.str.strip_suffix(".0")
    return pl.select(pl.when(has_text(pl.lit(text))).then(text)).to_series()


def _prose(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        return column.cast(TEXTS).list.join(" ")
    if column.dtype == pl.Binary:
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError:
            raise InputError(
                f"The column '{column.name}' holds bytes that are not UTF-8 text. "
                "Decode them, and write the file again."
            ) from None
    return as_text(column.fill_nan(None) if column.dtype.is_float() else column)


def _summaries(frame: pl.DataFrame, columns: dict[str, str]) -> tuple[pl.Series, pl.Series]:
    """The first summary of each row, and its others."""
    given = frame[columns["summary"]]
    if plain(given.name) in _IN_SENTENCES and given.dtype.is_nested():
        given = given.cast(TEXTS).list.join("\n")
    if given.dtype.is_nested() or plain(given.name) in ("references", "summaries"):
        every = _alternatives(given)
        first, others = every.list.first(), every.list.slice(1)
    else:
        first, others = _prose(given), no_references(frame.height)
    further = [name for role, name in columns.items() if role.startswith(("summary ", "refer"))]
    for name in further:
        others = others.list.concat(_alternatives(frame[name]))
    if further:  # a row without the first may still have the others
        is_given = pl.select(has_text(pl.lit(first))).to_series()
        first = first.zip_with(is_given, others.list.first())
        others = others.zip_with(is_given, others.list.slice(1))
    return first, others


def no_references(rows: int) -> pl.Series:
    return pl.Series("references", [[]], TEXTS).new_from_index(0, rows)


def _alternatives(column: pl.Series) -> pl.Series:
    if not column.dtype.is_nested():
        column = pl.Series([_listed(cell) for cell in as_text(column)], dtype=TEXTS)
    texts = column.cast(TEXTS).fill_null(no_references(len(column)))
    return texts.list.filter(has_text(pl.element()))


def _listed(cell: str | None) -> list[str | None]:
    """A CSV file holds several references as a JSON list."""
    with suppress(ValueError, RecursionError):
        value = json.loads(cell or "")
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return value
    return [cell]
