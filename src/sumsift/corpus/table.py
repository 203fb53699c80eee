"""Read a file of predictions, or any other table in which every row counts."""

from collections.abc import Sequence

import polars as pl

from sumsift.corpus.columns import choose_columns
from sumsift.corpus.fields import to_fields
from sumsift.corpus.frames import stacked
from sumsift.corpus.part import Part, ReadOptions
from sumsift.corpus.parts import list_parts
from sumsift.corpus.readers import read_frames

_ROLES = ("prediction", "document", "summary", "id", "references")
_ORDER = ("id", "document", "summary", "references", "prediction")


def read_table(path: str, reading: ReadOptions, *, required: Sequence[str]) -> pl.DataFrame:
    """Every non-empty row in file order, with the columns that were recognised named by role.

    `id` is always there, made from the row number (from 1) where the file gives none.
    `references` is there whenever `summary` is. The file's other columns follow.
    """
    tables = [_read_part(part, reading, required) for part in list_parts(path)]
    rows = stacked(tables)
    numbers = pl.int_range(1, pl.len() + 1).cast(pl.String)
    rows = rows.with_columns(id=pl.coalesce("id", numbers) if "id" in rows.columns else numbers)
    return rows.select(*(role for role in _ORDER if role in rows.columns), pl.exclude(_ORDER))


def _read_part(part: Part, reading: ReadOptions, required: Sequence[str]) -> pl.DataFrame:
    frame = pl.concat(read_frames(part, reading))
    columns = choose_columns(frame, reading, _ROLES, required, part.location)
    if "summary" not in columns:
        columns.pop("references", None)
    filled = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    return to_fields(filled, columns, _ORDER)
