"""Parquet and Arrow files, a batch at a time however large their row groups are."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.corpus import limits
from sumsift.corpus.readers.base import BATCH_BYTES, BATCH_ROWS, ReadRequest
from sumsift.errors import InputError

_ARROW_FILE_MARK = b"ARROW1"
_FAULTS = (
    OSError,
    UnicodeError,
    pa.ArrowException,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,  # which is how Polars meets a type that it lacks
)


def read_parquet(request: ReadRequest) -> Iterator[pl.DataFrame]:
    with _opened(request.file) as file:
        _check_schema(file.schema_arrow, request.file)
        total = file.metadata.num_rows
        left = total if request.limit is None else min(total, request.limit)
        if left <= 0:
            yield pl.DataFrame(file.schema_arrow.empty_table())
            return
        size = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
        packed, unpacked = request.file.stat().st_size, 0
        limits.check_unpacking(packed, size, request.file)
        for batch in file.iter_batches(min(left, _rows_in_a_batch(total, size))):
            unpacked += batch.nbytes  # the stated size counts a repeated text only once
            limits.check_unpacking(packed, unpacked, request.file)
            batch.validate(full=True)  # the reader does not check UTF-8
            yield _as_frame(batch.slice(0, left))
            left -= batch.num_rows
            if left <= 0:
                return
        raise pa.ArrowInvalid("it has fewer rows than it states")


def count_parquet_rows(path: Path) -> int:
    with _opened(path) as file:
        return int(file.metadata.num_rows)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with (
        _refusing_faults(path, "Parquet"),
        pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file,
    ):
        yield file


def read_arrow(request: ReadRequest) -> Iterator[pl.DataFrame]:
    path, rows, size = request.file, 0, 0
    with _refusing_faults(path, "Arrow"), pa.memory_map(str(path)) as file:
        if file.read_at(len(_ARROW_FILE_MARK), 0) == _ARROW_FILE_MARK:
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(file)
        _check_schema(reader.schema, path)
        for batch in batches:
            batch.validate(full=True)  # nothing else checks offsets before they are followed
            size += batch.nbytes
            limits.check_unpacking(file.size(), size, path)
            wanted = batch if request.limit is None else batch.slice(0, request.limit - rows)
            step = _rows_in_a_batch(batch.num_rows, batch.nbytes)
            for start in range(0, wanted.num_rows, step):
                yield _as_frame(wanted.slice(start, step))
            rows += wanted.num_rows
            if rows == request.limit:
                break
        if not rows:
            yield pl.DataFrame(reader.schema.empty_table())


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


def _as_frame(batch: pa.RecordBatch) -> pl.DataFrame:
    frame = pl.DataFrame(pa.table(batch))
    for column in frame:
        is_dated = column.dtype in (pl.Date, pl.Datetime)
        if is_dated and column.alias("").dt.year().null_count() > column.null_count():
            raise pa.ArrowInvalid(f"a date in '{column.name}' is beyond any calendar")
    return frame


def _rows_in_a_batch(rows: int, size: int) -> int:
    return max(1, min(BATCH_ROWS, BATCH_BYTES * rows // max(size, 1)))
