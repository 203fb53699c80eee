"""Parquet files, a batch at a time however large their row groups are."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.corpus.readers.source import BATCH_BYTES, BATCH_ROWS, Source
from sumsift.errors import InputError


def read(source: Source) -> Iterator[pl.DataFrame]:
    with _opened(source.file) as file:
        total = file.metadata.num_rows
        left = total if source.limit is None else min(total, source.limit)
        if not left:
            yield pl.DataFrame(file.schema_arrow.empty_table())
            return
        size = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
        batch_rows = max(1, min(left, BATCH_ROWS, BATCH_BYTES * total // max(size, 1)))
        for batch in file.iter_batches(batch_rows):
            yield pl.DataFrame(pa.table(batch.slice(0, left)))
            left -= batch.num_rows
            if left <= 0:
                return


def count(source: Source) -> int:
    with _opened(source.file) as file:
        return int(file.metadata.num_rows)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (OSError, UnicodeError, pa.ArrowException, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{path} cannot be read as Parquet ({reason}). Download or write it again."
        ) from None
