"""Parquet and Arrow files, a batch at a time however large their row groups are."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.core.errors import InputError
from sumsift.corpus import limits
from sumsift.corpus.names import distinct
from sumsift.corpus.readers.base import BATCH_BYTES, BATCH_ROWS, ReadRequest

_ARROW_FILE_MARK = b"ARROW1"
_FAULTS = (
    OSError,
    UnicodeError,
    pa.ArrowException,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,  # which is how Polars meets a type that it lacks
)


def read_parquet(request: ReadRequest) -> Iterator[pl.DataFrame]:
    path = request.file
    with (
        _refusing_faults(path, "Parquet"),
        pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file,
    ):
        size = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
        limits.check_unpacking(path.stat().st_size, size, path)
        left = file.metadata.num_rows
        for frame in _frames(
            file.iter_batches(_rows_in_a_batch(left, size)), file.schema_arrow, path
        ):
            left -= frame.height
            yield frame
        if left:
            raise pa.ArrowInvalid("it has not as many rows as it states")


def count_parquet_rows(path: Path) -> int:
    with _refusing_faults(path, "Parquet"):
        return int(pq.read_metadata(path).num_rows)


def read_arrow(request: ReadRequest) -> Iterator[pl.DataFrame]:
    with _refusing_faults(request.file, "Arrow"), pa.memory_map(str(request.file)) as file:
        if file.read_at(len(_ARROW_FILE_MARK), 0) == _ARROW_FILE_MARK:
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(file)
        yield from _frames(batches, reader.schema, request.file)


def _frames(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, path: Path
) -> Iterator[pl.DataFrame]:
    _check_schema(schema, path)
    rows = size = 0
    for batch in batches:
        batch.validate(full=True)  # the readers check neither offsets nor UTF-8
        rows, size = rows + batch.num_rows, size + batch.nbytes
        limits.check_unpacking(path.stat().st_size, size, path)
        step = _rows_in_a_batch(batch.num_rows, batch.nbytes)
        for start in range(0, batch.num_rows, step):
            yield _as_frame(batch.slice(start, step))
    if not rows:
        yield _as_frame(schema.empty_table())


@contextmanager
def _refusing_faults(path: Path, format_name: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{path} cannot be read as {format_name} ({reason}). Download or write it again, or "
            "unpack it if it is an archive."
        ) from None


def _check_schema(schema: pa.Schema, path: Path) -> None:
    limits.check_columns(len(schema), path)
    if "\0" in str(schema):  # Polars would panic, as it would at a name that is not UTF-8
        raise pa.ArrowInvalid("a column's name is damaged")
    level = list(schema.types)
    for _ in range(limits.NESTING):
        if not (level := [each.field(n).type for each in level for n in range(each.num_fields)]):
            return
    raise limits.nested_too_deeply(path)


def _as_frame(rows: pa.RecordBatch | pa.Table) -> pl.DataFrame:
    frame = pl.DataFrame(pa.table(rows).rename_columns(distinct(rows.schema.names)))
    for column in frame:
        is_dated = column.dtype in (pl.Date, pl.Datetime)
        if is_dated and column.alias("").dt.year().null_count() > column.null_count():
            raise pa.ArrowInvalid(f"a date in '{column.name}' is beyond any calendar")
    return frame


def _rows_in_a_batch(rows: int, size: int) -> int:
    return max(1, min(BATCH_ROWS, BATCH_BYTES * rows // max(size, 1)))
