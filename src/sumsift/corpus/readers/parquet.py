"""Parquet files, a batch at a time however large their row groups are."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.corpus import limits
from sumsift.corpus.readers.columnar import as_frame, check_schema, refusing_faults, rows_in_a_batch
from sumsift.corpus.readers.source import Source


def read(source: Source) -> Iterator[pl.DataFrame]:
    with _opened(source.file) as file:
        check_schema(file.schema_arrow, source.file)
        total = file.metadata.num_rows
        left = total if source.limit is None else min(total, source.limit)
        if left <= 0:
            yield pl.DataFrame(file.schema_arrow.empty_table())
            return
        size = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
        packed, unpacked = source.file.stat().st_size, 0
        limits.check_unpacking(packed, size, source.file)
        for batch in file.iter_batches(min(left, rows_in_a_batch(total, size))):
            unpacked += batch.nbytes  # the stated size counts a repeated text only once
            limits.check_unpacking(packed, unpacked, source.file)
            batch.validate(full=True)  # the reader does not check UTF-8
            yield as_frame(batch.slice(0, left))
            left -= batch.num_rows
            if left <= 0:
                return
        raise pa.ArrowInvalid("it has fewer rows than it states")


def count(source: Source) -> int:
    with _opened(source.file) as file:
        return int(file.metadata.num_rows)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with (
        refusing_faults(path, "Parquet"),
        pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file,
    ):
        yield file
