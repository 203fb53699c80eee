"""The rows of a JSON file, one at a time, however it is laid out and however large it is."""

import json
import re
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sumsift.corpus import limits
from sumsift.corpus.formats import uncompressed
from sumsift.corpus.readers.json_layouts import Row, rows_within
from sumsift.corpus.readers.text import TextFile
from sumsift.errors import InputError

_CHUNK = 2**18
_LONGEST_TOKEN = 16  # such as -Infinity, or the two escapes of an emoji
# pandas writes NaN for a missing value.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_BETWEEN_ROWS = re.compile(r"[ \t\r\n,\ufeff]*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MEND = "Mend or remove it, or download the file again."


def objects(text: TextFile) -> Iterator[tuple[Row, int]]:
    """Each row with its size: from JSON Lines, an array, or one object that holds them all."""
    with text.stream() as stream:
        scanner = _Scanner(stream, text.path)
        may_hold_all = scanner.peek() == "{" and uncompressed(text.path).suffix.lower() == ".json"
        rows = scanner.rows()
        start = list(islice(rows, 2))
        if may_hold_all and len(start) == 1:
            [(whole, size)] = start
            within = rows_within(whole)
            start = [(row, size // len(within)) for row in within]
        yield from chain(start, rows)


class _Scanner:
    """Holds a window of the text, and leaves each object in it to the standard decoder."""

    def __init__(self, stream: TextIOWrapper, path: Path) -> None:
        self._stream, self._path = stream, path
        self._window, self._at, self._lines_before = "", 0, 0

    def rows(self) -> Iterator[tuple[Row, int]]:
        in_array = False
        while character := self.peek():
            if character == "{":
                yield self._object()
            elif character == ("]" if in_array else "["):
                in_array, self._at = not in_array, self._at + 1
            else:
                raise InputError(
                    f'{self._place()}: expected a row such as {{"document": "…"}}, on a line of '
                    f"its own or in an array. {_MEND}"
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
                        f"line {line}). {_MEND}"
                    ) from None
            except ValueError:
                raise InputError(f"{self._place()}: a number is too long. Quote it.") from None

    def _read_on(self) -> bool:
        """At least as much again as is left, so that a long row is parsed only a few times."""
        left = self._window[self._at :]
        if len(left) >= limits.ROW_BYTES:
            raise limits.row_too_large(self._place())
        more = self._stream.read(min(max(_CHUNK, 3 * len(left)), limits.ROW_BYTES - len(left)))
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
