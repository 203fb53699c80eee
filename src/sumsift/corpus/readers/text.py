"""From the bytes of a file, which may be compressed with gzip or zstd, to its text."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import chardet
import pyarrow as pa

from sumsift.corpus import limits
from sumsift.errors import InputError

_SAMPLE_BYTES = 2**20
_BEYOND_ASCII = re.compile(r"\S{0,12}[^\x00-\x7f]\S{0,12}")
_LINE_END = re.compile(r"\r\n?|\n")
_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its encoding with --encoding (`encoding:` beside `path:` in an "
    "experiment), such as utf-8, cp1252 or shift_jis."
)
_GUESSES_TOLD = 3  # for each folder and encoding
_told: defaultdict[tuple[Path, str], set[Path]] = defaultdict(set)
_GZIP = b"\x1f\x8b"
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # the second is how pzstd starts
_BLOCK_BYTES = 2**18


def shows_utf8(path: Path) -> bool:
    """An ASCII start does not: any encoding may follow it."""
    return (_guessed(path) or "").lower().startswith("utf-8")


def _guessed(path: Path) -> str | None:
    with _opened(path) as file:
        sample = file.read(_SAMPLE_BYTES + 1)  # the extra byte tells chardet that more follows
    era = chardet.EncodingEra.MODERN_WEB  # older encodings only add wrong guesses
    narrow = ["iso8859-1", "shift_jis_2004"]  # Windows' variants also read what may come later
    found = chardet.detect(
        sample, encoding_era=era, max_bytes=_SAMPLE_BYTES, exclude_encodings=narrow
    )
    return found["encoding"]


def take(chunks: Iterator[str], size: int) -> str:
    """The next chunks as one text of at least `size` characters, or all that is left."""
    text = io.StringIO(newline="")
    while text.tell() < size and (chunk := next(chunks, "")):
        text.write(chunk)
    return text.getvalue()


class TextFile:
    """Text that can be read more than once. Every kind of line end becomes a line feed."""

    def __init__(self, path: Path, encoding: str | None, *, quiet: bool = False) -> None:
        _check_start(path)
        self.path = path
        self.encoding = encoding or self._detected()
        if not (encoding or quiet or self.encoding.lower().startswith("utf")):
            self._tell_guess()

    def __iter__(self) -> Iterator[str]:
        return self.lines()

    def chunks(self, size: int, ending: str | None = None) -> Iterator[str]:
        """Its lines, cut at `size` characters. Given an `ending`, only that ends a line."""
        line = 1
        try:
            with (
                _opened(self.path) as file,
                io.TextIOWrapper(file, self.encoding, None, ending) as text,
            ):
                while chunk := text.readline(size):
                    yield chunk
                    line += chunk.endswith("\n")
        except LookupError:
            raise InputError(
                f"{self.path}: '{self.encoding}' is not an encoding. {_NAME_THE_ENCODING}"
            ) from None
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # decoding runs ahead of the lines read
                ahead = error.object[: error.start].decode(error.encoding, "replace")
                line += len(_LINE_END.findall(ahead))
            raise InputError(
                f"{self.path}, line {line}: the text is not valid {self.encoding}. It may be cut "
                f"off, or mix two encodings. {_NAME_THE_ENCODING}"
            ) from None

    def lines(self, ending: str | None = None) -> Iterator[str]:
        for number, line in enumerate(self.chunks(limits.ROW_BYTES, ending), 1):
            if len(line) == limits.ROW_BYTES:
                raise limits.row_too_large(f"{self.path}, line {number}")
            # Files joined end to end have a byte-order mark in the middle too.
            yield line.removeprefix("\ufeff")

    def start(self, size: int = 2**16, ending: str | None = None) -> str:
        return take(self.chunks(size, ending), size).removeprefix("\ufeff")

    def whole(self) -> str:
        if len(content := self.start(limits.ROW_BYTES + 1)) >= limits.ROW_BYTES:
            raise limits.row_too_large(self.path)
        return content

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    def blocks(self, size: int) -> Iterator[bytes]:
        """Its bytes as they are, cut at line feeds."""
        with _opened(self.path) as file:
            while block := file.read(size):
                yield block + file.readline(limits.ROW_BYTES)

    def _detected(self) -> str:
        encoding = _guessed(self.path)
        if encoding is None:
            raise InputError(
                f"{self.path} does not look like text. If it is a workbook or an archive, give it "
                f"its own extension or unpack it. If it is text: {_NAME_THE_ENCODING}"
            )
        return "utf-8" if encoding == "ascii" else encoding

    def _tell_guess(self) -> None:
        """Once, although a file is opened several times, and not for each of a thousand texts."""
        told = _told[self.path.parent, self.encoding]
        if self.path in told or len(told) == _GUESSES_TOLD:
            return
        told.add(self.path)
        example = _BEYOND_ASCII.search(self.start(_SAMPLE_BYTES))
        logging.getLogger(__name__).warning(
            "%s is not UTF-8 and was read as %s%s%s. If that is wrong, set --encoding or "
            "`encoding:`.",
            self.path,
            self.encoding,
            f", which gives {example[0]!r}" if example else "",
            ", as further files there may be" if len(told) == _GUESSES_TOLD else "",
        )


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            # By content, because browsers unpack a download and leave its name as it was.
            is_packed = file.peek(4).startswith((_GZIP, *_ZSTD))
            yield io.BufferedReader(_Unpacked(file, path), _BLOCK_BYTES) if is_packed else file
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _check_start(path: Path) -> None:
    """Unpacking alone is so much quicker than parsing that it finds a bomb at once."""
    with _opened(path) as file:
        while isinstance(file.raw, _Unpacked) and file.raw.packed.tell() < 2 * _BLOCK_BYTES:
            if not file.read(_BLOCK_BYTES):
                return


class _Unpacked(io.RawIOBase):
    def __init__(self, packed: io.BufferedReader, path: Path) -> None:
        self.packed, self._path, self._size = packed, path, 0
        self._stream: BinaryIO | gzip.GzipFile = (
            gzip.GzipFile(fileobj=packed)
            if packed.peek(2).startswith(_GZIP)
            else pa.CompressedInputStream(packed, "zstd")
        )

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def readinto(self, buffer: Any) -> int:
        try:
            block = self._stream.read(min(len(buffer), _BLOCK_BYTES))
        except (EOFError, OSError, zlib.error):
            raise InputError(
                f"{self._path}: the archive is cut off or damaged. Download or compress it again."
            ) from None
        self._size += len(block)
        limits.check_unpacking(self.packed.tell(), self._size, self._path)
        buffer[: len(block)] = block
        return len(block)
