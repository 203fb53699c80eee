"""JSON Lines whose rows all fit the types of the first ones, parsed by Arrow on every core."""

from collections.abc import Iterator
from functools import partial

import polars as pl
import polars.selectors as cs
import pyarrow as pa
import pyarrow.json

from sumsift.corpus.readers.source import BATCH_ROWS, IrregularError
from sumsift.corpus.readers.text import TextFile
from sumsift.parallel import in_parallel

_BLOCK_BYTES = 3 * 2**20


def read(text: TextFile, types: pl.Schema) -> Iterator[pl.DataFrame]:
    schema = pl.DataFrame(schema=types).to_arrow().schema
    for rows in in_parallel(partial(_parsed, schema=schema), text.blocks(_BLOCK_BYTES)):
        yield from rows.iter_slices(BATCH_ROWS)


def _parsed(block: bytes, schema: pa.Schema) -> pl.DataFrame:
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)  # the parser does not check UTF-8
    except pa.ArrowException:
        raise IrregularError from None
    rows = pl.DataFrame(table)
    # pandas writes NaN for a missing value.
    return rows.with_columns(pl.when(cs.float().is_finite()).then(cs.float()))
