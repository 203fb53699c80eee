"""What the readers of Parquet and of Arrow files share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa

from sumsift.corpus import limits
from sumsift.corpus.readers.source import BATCH_BYTES, BATCH_ROWS
from sumsift.errors import InputError

_FAULTS = (
    OSError,
    UnicodeError,
    pa.ArrowException,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,  # which is how Polars meets a type that it lacks
)


@contextmanager
def refusing_faults(path: Path, format_name: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{path} cannot be read as {format_name} ({reason}). Download or write it again, or "
            "unpack it if it is an archive."
        ) from None


def check_schema(schema: pa.Schema, path: Path) -> None:
    limits.check_columns(len(schema), path)
    if "\0" in str(schema):  # Polars would panic, as it would at a name that is not UTF-8
        raise pa.ArrowInvalid("a column's name is damaged")
    level = list(schema.types)
    for _ in range(limits.NESTING):
        if not (level := [each.field(n).type for each in level for n in range(each.num_fields)]):
            return
    raise limits.nested_too_deeply(path)


def as_frame(batch: pa.RecordBatch) -> pl.DataFrame:
    frame = pl.DataFrame(pa.table(batch))
    for column in frame:
        is_dated = column.dtype in (pl.Date, pl.Datetime)
        if is_dated and column.alias("").dt.year().null_count() > column.null_count():
            raise pa.ArrowInvalid(f"a date in '{column.name}' is beyond any calendar")
    return frame


def rows_in_a_batch(rows: int, size: int) -> int:
    return max(1, min(BATCH_ROWS, BATCH_BYTES * rows // max(size, 1)))
