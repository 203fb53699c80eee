"""JSON Lines, and the other ways in which JSON holds rows: a streaming reader and a fast path."""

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

from sumsift.corpus import limits
from sumsift.corpus.discovery.files import uncompressed
from sumsift.corpus.names import SPLIT_SPELLINGS, USUAL_NAMES, plain
from sumsift.corpus.readers.base import (
    BATCH_ROWS,
    NESTED,
    TEXTS,
    IrregularError,
    ReadRequest,
    batched,
    to_text,
)
from sumsift.corpus.readers.text import TextFile, take
from sumsift.errors import InputError
from sumsift.parallel import in_parallel

_BLOCK_BYTES = 3 * 2**20
_CHUNK = 2**18
_LONGEST_TOKEN = 16  # such as -Infinity, or the two escapes of an emoji
# pandas writes NaN for a missing value.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_BETWEEN_ROWS = re.compile(r"[ \t\r\n,\ufeff]*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_FIX = "Correct or remove it, or download the file again."
Row = dict[str, Any]

# Not `source` or `abstract`, which describe a data set as often as they hold a document.
_NAMES_OF_TEXT = set[str]().union(*USUAL_NAMES["document"][:2], *USUAL_NAMES["summary"][:2])


def read(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """Two passes, because any row may bring a new key, or a new type for an old one."""
    text = TextFile(request.file, request.options.encoding)
    types = _types(text, BATCH_ROWS) if request.fast_path else {}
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
    """JSON Lines of known types. Not by Polars, which drops a key that it did not expect."""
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
    scanner = _Scanner(text)
    may_hold_all = scanner.peek() == "{" and uncompressed(text.path).suffix.lower() == ".json"
    rows = scanner.rows()
    start = list(islice(rows, 2))
    if may_hold_all and len(start) == 1:
        [(whole, size)] = start
        within = _rows_within(whole)
        start = [(row, size // len(within)) for row in within]
    yield from chain(start, rows)


class _Scanner:
    """Holds a window of the text, and leaves each object in it to the standard decoder.

    ijson would refuse the NaN that pandas writes, and could not name a broken row's line.
    """

    def __init__(self, text: TextFile) -> None:
        self._chunks, self._path = text.chunks(_CHUNK), text.path
        self._window, self._at, self._lines_before = "", 0, 0

    def rows(self) -> Iterator[tuple[Row, int]]:
        in_array = False
        while character := self.peek():
            if character == "{":
                yield self._object()
            elif character == ("]" if in_array else "["):
                in_array, self._at = not in_array, self._at + 1
            elif in_array and character in '["0123456789':
                raise InputError(
                    f"{self._place()}: the rows are arrays or bare values, whose values have no "
                    'names. Write each as an object, such as {"document": "…", "summary": "…"}.'
                )
            else:
                raise InputError(
                    f'{self._place()}: expected a row such as {{"document": "…"}}, on a line of '
                    f"its own or in an array. {_FIX}"
                )
        if in_array:
            raise InputError(
                f"{self._place()}: the array is never closed, so the file may be cut off. "
                "Download or write it again."
            )

    def peek(self) -> str:
        """The next character that counts, or "" at the end."""
        while True:
            if gap := _BETWEEN_ROWS.match(self._window, self._at):
                self._at = gap.end()
            if self._at < len(self._window) or not self._read_on():
                return self._window[self._at : self._at + 1]

    def _object(self) -> tuple[Row, int]:
        row, end = self._decoded()
        if _is_too_deep(row):
            raise limits.nested_too_deeply(self._place())
        if _ESCAPED_SURROGATE.search(self._window, self._at, end):
            # Half an emoji, left where a scraper cut a text short, cannot be stored.
            row = _DECODER.decode(_SURROGATE.sub("\ufffd", json.dumps(row, ensure_ascii=False)))
        size, self._at = end - self._at, end
        return row, size

    def _decoded(self) -> tuple[Row, int]:
        while True:
            try:
                return _DECODER.raw_decode(self._window, self._at)
            except RecursionError:
                raise limits.nested_too_deeply(self._place()) from None
            except json.JSONDecodeError as error:
                fault, line = error.msg.removesuffix(" at"), self._lines_before + error.lineno
                is_at_edge = error.pos + _LONGEST_TOKEN > len(self._window)
                if not ((is_at_edge or fault.startswith("Unterminated")) and self._read_on()):
                    raise InputError(
                        f"{self._place()}: the row is cut off or is not valid JSON ({fault} on "
                        f"line {line}). {_FIX}"
                    ) from None
            except ValueError:
                raise InputError(f"{self._place()}: a number is too long. Quote it.") from None

    def _read_on(self) -> bool:
        """At least as much again as is left, so that a long row is parsed only a few times."""
        left = self._window[self._at :]
        if len(left) >= limits.ROW_BYTES:
            raise limits.row_too_large(self._place())
        more = take(self._chunks, min(max(_CHUNK, 3 * len(left)), limits.ROW_BYTES - len(left)))
        self._lines_before += self._window.count("\n", 0, self._at)
        self._window, self._at = left + more, 0
        return bool(more)

    def _place(self) -> str:
        line = self._lines_before + self._window.count("\n", 0, self._at) + 1
        return f"{self._path}, line {line}"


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
        return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in whole["data"]]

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
    """As pandas writes with orient="split"."""
    are_lists = isinstance(names, list) and isinstance(rows, list)
    return are_lists and all(isinstance(row, list) and len(row) == len(names) for row in rows)


def _is_list_of_rows(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(v, dict) for v in value)
