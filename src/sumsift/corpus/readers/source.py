"""What a reader is given, and the size of the batches that it gives back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sumsift.corpus.part import Part, ReadOptions

BATCH_ROWS = 1_000
BATCH_BYTES = 8 * 2**20

Row = TypeVar("Row")


class IrregularError(Exception):
    """A hasty reader met what it had not expected. Read again from the start, without haste."""


@dataclass(frozen=True)
class Source:
    part: Part
    files: list[Path]
    reading: ReadOptions
    limit: int | None = None  # of rows
    hasty: bool = False  # the reader may take the first rows for typical of all

    @property
    def file(self) -> Path:
        """The only file, in the formats that have one."""
        (file,) = self.files
        return file


def batched(rows: Iterable[Row], size_of: Callable[[Row], int]) -> Iterator[list[Row]]:
    """Batches bounded in rows and in size. No rows give one empty batch."""
    batch: list[Row] = []
    size = 0
    for row in rows:
        if len(batch) >= BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(row)
        size += size_of(row)
    yield batch
