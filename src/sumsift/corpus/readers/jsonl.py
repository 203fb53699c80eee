"""JSON Lines, and the other ways in which JSON holds rows.

Arrow parses the files whose lines are all alike, and the standard decoder all others. No library
reads those: Arrow refuses an id that is now a number and now a text, and Polars drops a late key,
refuses NaN, and turns a list among texts into its spelling. Neither streams an array.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import polars as pl
import polars.selectors as cs
import pyarrow as pa
import pyarrow.json

from sumsift.core.errors import InputError
from sumsift.core.parallel import in_parallel
from sumsift.corpus import limits
from sumsift.corpus.decoding import TextFile, take
from sumsift.corpus.discovery.files import uncompressed
from sumsift.corpus.names import SPLIT_SPELLINGS, USUAL_NAMES, distinct, plain
from sumsift.corpus.readers.base import (
    BATCH_ROWS,
    NESTED,
    TEXTS,
    IrregularError,
    ReadRequest,
    batched,
    to_text,
)

_BLOCK_BYTES = 3 * 2**20
_CHUNK = 2**15
_BYTES_A_SAMPLED_ROW = 2**16
_LONGEST_TOKEN = 16  # such as -Infinity, or the two escapes of an emoji
# pandas writes NaN for a missing value.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_TOKEN = re.compile(r"[^ \t\r\n,\ufeff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
Row = dict[str, Any]

# Not `source` or `abstract`, which describe a data set as often as they hold a document.
_NAMES_OF_TEXT = set[str]().union(*USUAL_NAMES["document"][:2], *USUAL_NAMES["summary"][:2])


def read(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """The rows. Types take a pass of their own, since any row may bring a new key or type."""
    text = TextFile(request.file, request.options.encoding)
    # If later rows differ, the file is read again, which costs a small one little.
    sampled = min(BATCH_ROWS, 2 + request.file.stat().st_size // _BYTES_A_SAMPLED_ROW)
    types = _types(text, sampled) if request.fast_path else {}
    suits_arrow = NESTED not in types.values() and "\0" not in "".join(types)
    if types and text.is_utf8 and suits_arrow:
        yield from _read_fast(text, pl.Schema(types))
        return
    types = _types(text, request.limit)
    for batch in batched(islice(_objects(text), request.limit), lambda sized: sized[1]):
        yield pl.DataFrame(
            {key: _column([row.get(key) for row, _ in batch], types[key]) for key in types}
        )


def _types(text: TextFile, limit: int | None) -> dict[str, pl.DataType]:
    kinds: dict[str, set[str]] = defaultdict(set)
    for row, _ in islice(_objects(text), limit):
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


def _read_fast(text: TextFile, types: pl.Schema) -> Iterator[pl.DataFrame]:
    """JSON Lines whose keys and types are known."""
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


def _objects(text: TextFile) -> Iterator[tuple[Row, int]]:
    """Each row with its size: from JSON Lines, an array, or one object that holds them all."""
    rows = _scanned(text)
    start = list(islice(rows, 2))
    is_json = uncompressed(text.path).suffix.lower() == ".json"
    if is_json and len(start) == 1 and text.start().lstrip().startswith("{"):
        [(whole, size)] = start
        within = _rows_within(whole)
        start = [(row, size // len(within)) for row in within]
    yield from chain(start, rows)


def _scanned(text: TextFile) -> Iterator[tuple[Row, int]]:
    """The outermost objects with their sizes, decoded from a window that moves along the text."""
    chunks, window, at, lines_before, in_array = text.chunks(_CHUNK), "", 0, 0, False

    def place() -> str:
        line = lines_before + window.count("\n", 0, at) + 1
        return f"{text.path}, line {line}"

    while True:
        at = found.start() if (found := _TOKEN.search(window, at)) else len(window)
        if found and found[0] == ("]" if in_array else "["):
            in_array, at = not in_array, at + 1
            continue
        if found and found[0] != "{":
            raise InputError(
                f"{place()}: expected a row with named values. Write each as an object, such as "
                '{"document": "…", "summary": "…"}, on a line of its own or in an array.'
            )
        try:
            row, end = _DECODER.raw_decode(window, at)
        except json.JSONDecodeError as error:
            if (left := len(window) - at) >= limits.ROW_BYTES:
                raise limits.row_too_large(place()) from None
            is_at_edge = error.pos + _LONGEST_TOKEN > len(window) or "Unterminated" in error.msg
            # The window grows severalfold, so that a long row is parsed only a few times.
            wanted = min(max(_CHUNK, 3 * left), limits.ROW_BYTES - left)
            if is_at_edge and (more := take(chunks, wanted)):
                lines_before += window.count("\n", 0, at)
                window, at = window[at:] + more, 0
                continue
            if not found and not in_array:
                return
            fault = (
                "the row is cut off or is not valid JSON" if found else "the array is never closed"
            )
            raise InputError(
                f"{place()}: {fault} ({error.msg.removesuffix(' at')} on line "
                f"{lines_before + error.lineno}). Correct it, or download the file again."
            ) from None
        except RecursionError:
            raise limits.nested_too_deeply(place()) from None
        except ValueError:
            raise InputError(f"{place()}: a number is too long. Quote it.") from None
        if _is_too_deep(row):
            raise limits.nested_too_deeply(place())
        if _ESCAPED_SURROGATE.search(window, at, end):
            # Half an emoji, left where a scraper cut a text short, cannot be stored.
            row = _DECODER.decode(_SURROGATE.sub("\ufffd", json.dumps(row, ensure_ascii=False)))
        yield row, end - at
        at = end


def _is_too_deep(row: Row) -> bool:
    level: list[Any] = [row]
    for _ in range(limits.NESTING):
        values = (v for each in level for v in (each.values() if isinstance(each, dict) else each))
        if not (level := [value for value in values if isinstance(value, dict | list)]):
            return False
    return True


def _rows_within(whole: Row) -> list[Row]:
    """The rows of a file that is a single object. One that fits no layout is a row itself."""
    named = [value for key, value in whole.items() if plain(key) in _NAMES_OF_TEXT]
    if not whole or any(isinstance(value, str) for value in named):
        return [whole]

    lists = {key: value for key, value in whole.items() if _is_list_of_rows(value)}
    if lists and all(key.lower() in SPLIT_SPELLINGS for key in lists):
        return [{"split": split} | row for split, rows in lists.items() for row in rows]
    if len(lists) == 1:  # {"version": 1, "data": [{…}, {…}]}
        return list(*lists.values())

    if {"columns", "data"} <= whole.keys() and _is_grid(whole["columns"], whole["data"]):
        names = distinct(list(map(str, whole["columns"])))
        return [dict(zip(names, row, strict=True)) for row in whole["data"]]

    values = list(whole.values())
    if all(isinstance(value, dict) for value in values):
        if not named and not all(map(str.isdigit, values[0])):  # {"id-1": {…}, "id-2": {…}}
            return [{"id": key} | row for key, row in whole.items()]
        # pandas' own: {"document": {"0": …, "1": …}, "summary": {…}}
        index = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in whole.items()} for key in index]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    return [whole]


def _is_grid(names: Any, rows: Any) -> bool:
    """Whether these are names and rows of values, as pandas writes with orient="split"."""
    are_lists = isinstance(names, list) and isinstance(rows, list)
    return are_lists and all(isinstance(row, list) and len(row) == len(names) for row in rows)


def _is_list_of_rows(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(v, dict) for v in value)
