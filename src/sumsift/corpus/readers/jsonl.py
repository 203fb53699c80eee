"""JSON Lines: one object a line."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from sumsift.corpus.readers import regular_jsonl
from sumsift.corpus.readers.source import BATCH_ROWS, Source, batched
from sumsift.corpus.readers.text import TextFile
from sumsift.corpus.readers.values import NESTED, TEXTS, to_text
from sumsift.errors import InputError

# pandas writes NaN for a missing value.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read(source: Source) -> Iterator[pl.DataFrame]:
    """Two passes, because any line may bring a new key, or a new type for an old one."""
    text = TextFile(source.file, source.reading.encoding)
    types = _types(text, BATCH_ROWS) if source.hasty else {}
    if types and text.is_utf8 and NESTED not in types.values():
        yield from regular_jsonl.read(text, pl.Schema(types))
        return
    types = _types(text, source.limit)
    for batch in batched(islice(_objects(text), source.limit), lambda sized: sized[1]):
        yield pl.DataFrame(
            {key: _column([row.get(key) for row, _ in batch], types[key]) for key in types}
        )


def _types(text: TextFile, limit: int | None) -> dict[str, pl.DataType]:
    kinds: dict[str, set[str]] = defaultdict(set)
    for row, _ in islice(_objects(text), limit):
        for key, value in row.items():
            kinds[key].add(_kind(value))
    return {key: _type_for(found - {"NoneType"}) for key, found in kinds.items()}


def _objects(text: TextFile) -> Iterator[tuple[dict[str, Any], int]]:
    """Each line's object, with the line's length."""
    for number, line in enumerate(text, 1):
        if not line or line.isspace():
            continue
        try:
            row = _DECODER.decode(line)
            if _ESCAPED_SURROGATE.search(line):
                # Half an emoji, left where a scraper cut a text short, cannot be stored.
                whole = _SURROGATE.sub("\ufffd", json.dumps(row, ensure_ascii=False))
                row = _DECODER.decode(whole)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{text.path}, line {number}: {_fault(line, error)}") from None
        if not isinstance(row, dict):
            raise InputError(f"{text.path}, line {number}: {_fault(line, None)}")
        yield row, len(line)


def _fault(line: str, error: Exception | None) -> str:
    if line.lstrip().startswith("[") or line.strip() == "{":
        return (
            "this is a JSON array or indented JSON, but JSON Lines has one object a line. "
            "Convert it, for example with jq -c '.[]' for an array or jq -c . for objects."
        )
    if not isinstance(error, json.JSONDecodeError) or not line.lstrip().startswith("{"):
        return 'expected one object a line, as in {"document": "…"}. Mend or remove the line.'
    return (
        f"the line is cut off or is not valid JSON ({error.msg.removesuffix(' at')} at character "
        f"{error.pos + 1}). Mend or remove it, or download the file again."
    )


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
