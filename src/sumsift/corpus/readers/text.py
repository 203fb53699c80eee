"""From the bytes of a file, plain or gzip, to its lines."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from sumsift.corpus.readers.encoding import detect, is_mostly_utf8, telling_bytes
from sumsift.errors import InputError

_UNDECODED = re.compile("[\udc80-\udcff]")
_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its encoding with --encoding (`encoding:` beside `path:` in an "
    "experiment), such as utf-8, cp1252 or shift_jis."
)


class TextFile:
    """Lines that can be read more than once. Every kind of line end becomes a line feed."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.encoding = encoding or self._detected()

    def __iter__(self) -> Iterator[str]:
        try:
            for line in self._lines(self.encoding, "strict"):
                # Files joined end to end have a byte-order mark in the middle too.
                yield line.removeprefix("\ufeff")
        except UnicodeError:
            raise self._undecodable(self.encoding) from None
        except LookupError:
            raise InputError(
                f"{self.path}: '{self.encoding}' is not an encoding. {_NAME_THE_ENCODING}"
            ) from None

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    def blocks(self, size: int) -> Iterator[bytes]:
        """Its bytes as they are, cut at line feeds."""
        with _opened(self.path) as file:
            while block := file.read(size):
                yield block + file.readline()

    def _detected(self) -> str:
        with _opened(self.path) as file:
            sample = telling_bytes(file)
        if (encoding := detect(sample)) is None:
            raise InputError(f"{self.path} does not look like text. {_NAME_THE_ENCODING}")
        if not encoding.lower().startswith("utf"):
            # One stray byte makes UTF-8 pass for a code page, which would garble all the rest.
            if is_mostly_utf8(sample):
                raise self._undecodable("utf-8")
            _tell_guess(self.path, encoding)
        return encoding

    def _lines(self, encoding: str, errors: str) -> Iterator[str]:
        with _opened(self.path) as file, io.TextIOWrapper(file, encoding, errors) as text:
            yield from text

    def _undecodable(self, encoding: str) -> InputError:
        """Decoding runs ahead of the lines read, so finding the line takes another pass."""
        number = 0
        with suppress(UnicodeError):
            for line in self._lines(encoding, "surrogateescape"):
                if _UNDECODED.search(line):
                    break
                number += 1
        return InputError(
            f"{self.path}, line {number + 1}: the text is not valid {encoding}. It may be cut off, "
            f"or mix two encodings. {_NAME_THE_ENCODING}"
        )


@cache  # once, although a file is opened several times
def _tell_guess(path: Path, encoding: str) -> None:
    message = "%s is not UTF-8 and was read as %s. If that is wrong, set --encoding or `encoding:`."
    logging.getLogger(__name__).warning(message, path, encoding)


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
