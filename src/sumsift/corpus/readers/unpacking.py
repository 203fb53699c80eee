"""The bytes of a file that may be compressed with gzip or zstd."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from sumsift.corpus import limits
from sumsift.errors import InputError

_GZIP = b"\x1f\x8b"
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # the second is how pzstd starts
_BLOCK_BYTES = 2**18


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            # By content, because browsers unpack a download and leave its name as it was.
            is_packed = file.peek(4).startswith((_GZIP, *_ZSTD))
            yield io.BufferedReader(_Unpacked(file, path), _BLOCK_BYTES) if is_packed else file
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def check_start(path: Path) -> None:
    """Unpacking alone is so much quicker than parsing that it finds a bomb at once."""
    with opened(path) as file:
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
