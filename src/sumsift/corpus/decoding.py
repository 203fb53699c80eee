"""From the bytes of a file, which may be compressed, to its text."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sumsift.core.errors import InputError
from sumsift.corpus import limits

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}

_SAMPLE_BYTES = 2**20
_BEYOND_ASCII = re.compile(r"\S{0,12}[^\x00-\x7f]\S{0,12}")
_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its encoding with --encoding (`encoding:` beside `path:` in an "
    "experiment), such as utf-8, cp1252 or shift_jis."
)
_guesses_told: set[tuple[Path, str]] = set()  # by folder, which may hold a thousand texts


class TextFile:
    """Text that can be read more than once. Every kind of line end becomes a line feed."""

    def __init__(self, path: Path, encoding: str | None, *, quiet: bool = False) -> None:
        with _opened(path) as (packed, file):
            # Unpacking is much quicker than parsing, so this finds an archive without end at once.
            size = 0
            while file is not packed and packed.tell() < _SAMPLE_BYTES and (more := file.read1()):
                size += len(more)
                limits.check_unpacking(packed.tell(), size, path)
        self.path, self._packed_size = path, path.stat().st_size
        if not (found := encoding or _guessed(path)):
            raise InputError(
                f"{path} does not look like text. If it is a workbook or an archive, give it its "
                f"own extension or unpack it. If it is text: {_NAME_THE_ENCODING}"
            )
        self.encoding = "utf-8" if found == "ascii" else found
        if not (encoding or quiet or self.encoding.lower().startswith("utf")):
            self._tell_guess()

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    def chunks(self, size: int, ending: str | None = None) -> Iterator[str]:
        """Its lines, cut at `size` characters. Given an `ending`, only that ends a line."""
        line, total = 1, 0
        try:
            with (
                _opened(self.path) as (_, file),
                io.TextIOWrapper(file, self.encoding, newline=ending) as text,
            ):
                while chunk := text.readline(size):
                    total += len(chunk)
                    limits.check_unpacking(self._packed_size, total, self.path)
                    yield chunk
                    line += chunk.endswith("\n")
        except LookupError:
            raise InputError(
                f"{self.path}: '{self.encoding}' is not an encoding. {_NAME_THE_ENCODING}"
            ) from None
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # decoding runs ahead of the lines read
                line += error.object.count(b"\n", 0, error.start)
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

    def blocks(self, size: int) -> Iterator[bytes]:
        """Its unpacked bytes, cut at line feeds."""
        total = 0
        with _opened(self.path) as (_, file):
            while block := file.read(size) + file.readline(limits.ROW_BYTES):
                total += len(block)
                limits.check_unpacking(self._packed_size, total, self.path)
                yield block

    def _tell_guess(self) -> None:
        if (guess := (self.path.parent, self.encoding)) in _guesses_told:
            return
        _guesses_told.add(guess)
        example = _BEYOND_ASCII.search(self.start(_SAMPLE_BYTES))
        logging.getLogger(__name__).warning(
            "%s is not UTF-8 and was read as %s%s, as other files in its folder may be. If that "
            "is wrong, set --encoding or `encoding:`.",
            self.path,
            self.encoding,
            f", which gives {example[0]!r}" if example else "",
        )


def shows_utf8(path: Path) -> bool:
    """Whether the file's start is UTF-8 and not just ASCII, which any encoding may follow."""
    return (_guessed(path) or "").lower().startswith("utf-8")


def take(chunks: Iterator[str], size: int) -> str:
    """The next chunks as one text of at least `size` characters, or all that is left."""
    text = io.StringIO(newline="")
    while text.tell() < size and (chunk := next(chunks, "")):
        text.write(chunk)
    return text.getvalue()


def _guessed(path: Path) -> str | None:
    import chardet

    with _opened(path) as (_, file):
        sample = file.read(_SAMPLE_BYTES + 1)  # the extra byte tells chardet that more follows
    era = chardet.EncodingEra.MODERN_WEB  # older encodings only add wrong guesses
    narrow = ["iso8859-1", "shift_jis_2004"]  # Windows' variants also read what may come later
    return chardet.detect(
        sample, encoding_era=era, max_bytes=_SAMPLE_BYTES, exclude_encodings=narrow
    )["encoding"]


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BinaryIO, io.BufferedReader]]:
    """The file as it is stored, and its content, unpacked as its extension says."""
    import pyarrow as pa  # not fsspec, which needs a further package for zstd

    compression = COMPRESSIONS.get(path.suffix.lower())
    try:
        with path.open("rb") as file:
            if compression:
                yield file, io.BufferedReader(pa.input_stream(file, compression), 2**18)
            else:
                yield file, file
    except OSError as error:
        if error.strerror:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        raise InputError(
            f"{path}: the archive is cut off or damaged. Download or compress it again. If your "
            f"browser has unpacked it, take {path.suffix} off its name."
        ) from None
