"""From the bytes of a file, plain or gzip, to its lines."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from sumsift.errors import InputError

_BLOCK_BYTES = 2**16
_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its encoding with --encoding (`encoding:` beside `path:` in an "
    "experiment), such as utf-8, cp1252 or shift_jis."
)


class TextFile:
    """Lines that can be read more than once. Every kind of line end becomes a line feed."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.encoding = encoding or _detect_encoding(path)

    def __iter__(self) -> Iterator[str]:
        number = 0
        try:
            for number, line in enumerate(self._lines("strict"), 1):  # noqa: B007
                # Files joined end to end have a byte-order mark in the middle too.
                yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise InputError(
                f"{self.path}, line {self._undecodable_line(number)}: the text is not valid "
                f"{self.encoding}. {_NAME_THE_ENCODING}"
            ) from None
        except LookupError:
            raise InputError(
                f"{self.path}: '{self.encoding}' is not an encoding. {_NAME_THE_ENCODING}"
            ) from None

    def _lines(self, errors: str) -> Iterator[str]:
        with _opened(self.path) as file, io.TextIOWrapper(file, self.encoding, errors) as text:
            yield from text

    def _undecodable_line(self, lines_read: int) -> int:
        """Decoding runs ahead of the lines read, so the fault lies somewhere after them."""
        try:
            for number, line in enumerate(self._lines("replace"), 1):
                if number > lines_read and "\ufffd" in line:
                    return number
        except UnicodeError:
            pass
        return lines_read + 1


def _detect_encoding(path: Path) -> str:
    with _opened(path) as file:
        sample = file.read(_BLOCK_BYTES)
    encoding = chardet.detect(sample)["encoding"]
    if encoding is None:
        raise InputError(f"{path} does not look like text. {_NAME_THE_ENCODING}")
    return "utf-8" if encoding == "ascii" else encoding


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    try:
        with path.open("rb") as file:
            # By content, because browsers unpack a download and leave its name as it was.
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(
            f"{path}: the archive is cut off or damaged. Download or compress it again."
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
