"""The record that every corpus becomes, and the options that say how to read a file into it."""

import pyarrow as pa
from pydantic import ConfigDict

from sumsift.settings import Settings

SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("document", pa.string()),
        ("summary", pa.string()),  # null in a corpus without summaries
        ("source", pa.string()),
        ("split", pa.string()),  # null where the corpus gives none
        ("references", pa.list_(pa.string())),  # summaries beyond the first
    ]
)


class ReadOptions(Settings):
    """Column names and the encoding. None recognises the usual ones; "" takes no column."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # a column may be called 2024

    document: str | None = None
    summary: str | None = None
    id: str | None = None
    split: str | None = None
    encoding: str | None = None


class PredictionReadOptions(ReadOptions):
    prediction: str | None = None
