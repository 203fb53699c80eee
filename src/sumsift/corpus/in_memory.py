"""Rows given in Python: a frame, a `datasets.Dataset`, or a list of records or of texts.

They are saved as a file, and then read like any other. So a stage's key follows their content,
and a worker can read them. pandas and datasets are known by their methods, and never imported.
"""

import hashlib
import io
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sumsift.core.files import atomic_file
from sumsift.corpus.names import distinct


def is_frame(given: Any) -> bool:
    """Whether it is a table or a column of Polars, pandas, Arrow, NumPy or datasets."""
    marks = ("__arrow_c_stream__", "with_format", "tolist", "collect")
    return not isinstance(given, Mapping) and any(hasattr(type(given), mark) for mark in marks)


def is_records(given: Any) -> bool:
    """Whether it is a list of rows. A mapping with the key `path` is a corpus, not a row."""
    is_list = isinstance(given, list | tuple) and bool(given)
    return is_list and all(isinstance(row, Mapping) and "path" not in row for row in given)


def save(rows: Any, folder: Path, name: str) -> Path:
    """Write `folder/DIGEST/NAME.EXTENSION`, once. The name becomes the rows' source."""
    extension, content = _serialised(rows)
    file = folder / hashlib.sha256(content).hexdigest()[:24] / f"{name}.{extension}"
    if not file.exists():
        with atomic_file(file) as draft:
            draft.write(content)
    return file


def _serialised(rows: Any) -> tuple[str, bytes]:
    if isinstance(rows, pl.LazyFrame):
        rows = rows.collect()
    if isinstance(rows, pl.Series | Sequence) or hasattr(type(rows), "tolist"):
        return "jsonl", _json_lines(list(rows))
    if hasattr(type(rows), "with_format"):  # this respects a data set's filter and order
        table = rows.with_format("arrow")[:]
    elif hasattr(type(rows), "reset_index"):  # only an index with a name is data
        named = [name for name in rows.index.names if name is not None and name not in rows]
        rows = rows.reset_index(named) if named else rows
        rows = rows.set_axis(distinct(list(map(str, rows.columns))), axis="columns")
        try:
            table = pa.Table.from_pandas(rows, preserve_index=False)
        except pa.ArrowException:  # a column of mixed types, which only JSON can hold
            rows = rows.astype(object).where(rows.notna(), None)
            return "jsonl", _json_lines(rows.to_dict("records"))
    else:
        table = rows.to_arrow() if isinstance(rows, pl.DataFrame) else pa.table(rows)
    file = io.BytesIO()
    # Not packed, so that many copies of one text cannot pass the limit on unpacking.
    table = table.replace_schema_metadata().combine_chunks()
    pq.write_table(table, file, compression="none", use_dictionary=False)
    return "parquet", file.getvalue()


def _json_lines(rows: list[Any]) -> bytes:
    if not rows:
        raise ValueError("the list is empty. Give at least one row.")
    if all(isinstance(row, str) and os.path.isfile(row) for row in rows):  # noqa: PTH113
        raise ValueError("a list is read as texts, not as paths. Give a folder or a pattern.")
    if all(row is None or isinstance(row, str | float) for row in rows):  # NaN is pandas' None
        rows = [{"id": str(number), "document": text} for number, text in enumerate(rows, 1)]
    if not all(isinstance(row, Mapping) for row in rows):
        raise ValueError("a list must hold only records, such as {'document': …}, or only texts.")
    return "".join(json.dumps(dict(row), default=_plain) + "\n" for row in rows).encode()


def _plain(value: Any) -> Any:
    """A value that JSON lacks: NumPy's as Python's, and any other as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
