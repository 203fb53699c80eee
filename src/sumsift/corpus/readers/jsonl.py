"""JSON Lines, and the other ways in which JSON holds rows."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from sumsift.corpus import limits
from sumsift.corpus.readers import regular_jsonl
from sumsift.corpus.readers.json_objects import objects
from sumsift.corpus.readers.source import BATCH_ROWS, Source, batched
from sumsift.corpus.readers.text import TextFile
from sumsift.corpus.readers.values import NESTED, TEXTS, to_text


def read(source: Source) -> Iterator[pl.DataFrame]:
    """Two passes, because any row may bring a new key, or a new type for an old one."""
    text = TextFile(source.file, source.reading.encoding)
    types = _types(text, BATCH_ROWS) if source.hasty else {}
    suits_arrow = NESTED not in types.values() and "\0" not in "".join(types)
    if types and text.is_utf8 and suits_arrow:
        yield from regular_jsonl.read(text, pl.Schema(types))
        return
    types = _types(text, source.limit)
    for batch in batched(islice(objects(text), source.limit), lambda sized: sized[1]):
        yield pl.DataFrame(
            {key: _column([row.get(key) for row, _ in batch], types[key]) for key in types}
        )


def _types(text: TextFile, limit: int | None) -> dict[str, pl.DataType]:
    kinds: dict[str, set[str]] = defaultdict(set)
    for row, _ in islice(objects(text), limit):
        for key, value in row.items():
            kinds[key].add(_kind(value))
        limits.check_columns(len(kinds), text.path)
    return {key: _type_for(found - {"NoneType"}) for key, found in kinds.items()}


def _kind(value: Any) -> str:
    if isinstance(value, list) and all(item is None or isinstance(item, str) for item in value):
        return "texts"
    if isinstance(value, int) and abs(value) > 2**53:  # a float would round it
        return "long" if abs(value) < 2**63 else "str"
    return type(value).__name__


def _type_for(kinds: set[str]) -> pl.DataType:
    if kinds & {"dict", "list"}:
        return NESTED
    if "texts" in kinds:
        return TEXTS
    if kinds == {"bool"}:
        return pl.Boolean()
    if kinds and kinds <= {"int", "long"}:
        return pl.Int64()
    return pl.Float64() if kinds and kinds <= {"int", "float"} else pl.String()


def _column(values: list[Any], dtype: pl.DataType) -> pl.Series:
    if dtype == NESTED:
        return pl.DataFrame({"json": _column(values, pl.String())}).to_struct()
    if dtype == TEXTS:
        values = [v if v is None or isinstance(v, list) else [to_text(v)] for v in values]
    elif dtype == pl.String:
        values = [to_text(value) for value in values]
    return pl.Series(values, dtype=dtype)
