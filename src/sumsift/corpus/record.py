"""The one record that every corpus becomes. Extra columns follow those of `SCHEMA`."""

import pyarrow as pa

from sumsift.corpus.names import SPLITS

__all__ = ["SCHEMA", "SPLITS"]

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
