"""From the bytes of a file to its text."""

import codecs
import io
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import chardet

from sumsift.corpus import limits
from sumsift.corpus.readers.unpacking import check_start, opened
from sumsift.errors import InputError

_SAMPLE_BYTES = 2**20
_BEYOND_ASCII = re.compile(r"\S{0,12}[^\x00-\x7f]\S{0,12}")
_UNDECODED = re.compile("[\udc80-\udcff]")
_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its encoding with --encoding (`encoding:` beside `path:` in an "
    "experiment), such as utf-8, cp1252 or shift_jis."
)
# The rest of a file may use more characters than its start does.
_SUPERSETS = {"ascii": "utf-8", "iso-8859-1": "Windows-1252", "shift_jis": "CP932"}
_GUESSES_TOLD = 3  # for each folder and encoding
_told: defaultdict[tuple[Path, str], set[Path]] = defaultdict(set)


def shows_utf8(path: Path) -> bool:
    """An ASCII start does not: any encoding may follow it."""
    return (_guessed(path) or "").lower().startswith("utf-8")


def _guessed(path: Path) -> str | None:
    with opened(path) as file:
        sample = file.read(_SAMPLE_BYTES + 1)  # the extra byte tells chardet that more follows
    era = chardet.EncodingEra.MODERN_WEB  # older encodings only add wrong guesses
    return chardet.detect(sample, encoding_era=era, max_bytes=_SAMPLE_BYTES)["encoding"]


class TextFile:
    """Text that can be read more than once. Every kind of line end becomes a line feed."""

    def __init__(self, path: Path, encoding: str | None, *, quiet: bool = False) -> None:
        check_start(path)
        self.path = path
        self.encoding = encoding or self._detected()
        if not (encoding or quiet or self.encoding.lower().startswith("utf")):
            self._tell_guess()

    def __iter__(self) -> Iterator[str]:
        return self.lines()

    def lines(self, ending: str | None = None) -> Iterator[str]:
        """Given an `ending`, nothing else ends a line, and it is kept as it is."""
        with self.stream(ending) as text:
            for number, line in enumerate(iter(partial(text.readline, limits.ROW_BYTES), ""), 1):
                if len(line) == limits.ROW_BYTES:
                    raise limits.row_too_large(f"{self.path}, line {number}")
                # Files joined end to end have a byte-order mark in the middle too.
                yield line.removeprefix("\ufeff")

    def whole(self) -> str:
        with self.stream() as text:
            content = text.read(limits.ROW_BYTES)
        if len(content) == limits.ROW_BYTES:
            raise limits.row_too_large(self.path)
        return content.removeprefix("\ufeff")

    def start(self, ending: str | None = None) -> str:
        with self.stream(ending) as text:
            return text.read(2**16).removeprefix("\ufeff")

    @contextmanager
    def stream(self, ending: str | None = None) -> Iterator[io.TextIOWrapper]:
        try:
            with opened(self.path) as file, self._decoding(file, self.encoding, ending) as text:
                yield text
        except UnicodeError:
            raise self._undecodable(self.encoding) from None

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    def blocks(self, size: int) -> Iterator[bytes]:
        """Its bytes as they are, cut at line feeds."""
        with opened(self.path) as file:
            while block := file.read(size):
                yield block + file.readline(limits.ROW_BYTES)

    def _detected(self) -> str:
        encoding = _guessed(self.path)
        if encoding is None:
            raise InputError(
                f"{self.path} does not look like text. If it is a workbook or an archive, give it "
                f"its own extension or unpack it. If it is text: {_NAME_THE_ENCODING}"
            )
        return _SUPERSETS.get(encoding.lower(), encoding)

    def _decoding(
        self, file: io.BufferedReader, encoding: str, ending: str | None, errors: str = "strict"
    ) -> io.TextIOWrapper:
        try:
            return io.TextIOWrapper(file, encoding, errors, ending)
        except LookupError:
            raise InputError(
                f"{self.path}: '{encoding}' is not an encoding. {_NAME_THE_ENCODING}"
            ) from None

    def _undecodable(self, encoding: str) -> InputError:
        """Decoding runs ahead of the lines read, so finding the line takes another pass."""
        number = 1
        with suppress(UnicodeError), opened(self.path) as file:
            text = self._decoding(file, encoding, None, "surrogateescape")
            while (line := text.readline(2**20)) and not _UNDECODED.search(line):
                number += line.endswith("\n")
        return InputError(
            f"{self.path}, line {number}: the text is not valid {encoding}. It may be cut off, "
            f"or mix two encodings. {_NAME_THE_ENCODING}"
        )

    def _tell_guess(self) -> None:
        """Once, although a file is opened several times, and not for each of a thousand texts."""
        told = _told[self.path.parent, self.encoding]
        if self.path in told or len(told) == _GUESSES_TOLD:
            return
        told.add(self.path)
        with self.stream() as text:
            example = _BEYOND_ASCII.search(text.read(_SAMPLE_BYTES))
        logging.getLogger(__name__).warning(
            "%s is not UTF-8 and was read as %s%s%s. If that is wrong, set --encoding or "
            "`encoding:`.",
            self.path,
            self.encoding,
            f", which gives {example[0]!r}" if example else "",
            ", as further files there may be" if len(told) == _GUESSES_TOLD else "",
        )
