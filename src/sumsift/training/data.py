"""What a model is trained on, and reading chosen rows of it without holding them in memory."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sumsift.core.errors import InputError

Indices = NDArray[np.int64]
Split = Callable[[Sequence[str]], Sequence[Sized]]  # the tokens of each text

CHUNK = 512  # rows read at a time
LENGTH_SAMPLE = 10_000  # summaries: enough for a quantile
_SHORT_QUANTILE, _LONG_QUANTILE = 0.25, 0.99
# Of n summaries, even the longest is shorter than one new summary in n + 1.
_HEADROOM, _SPARE_TOKENS = 1.5, 4


@dataclass(frozen=True)
class TrainingData:
    """Parquet shards with the text columns `document` and `summary`."""

    phases: Sequence[Sequence[Path]]  # usually one; they share the steps equally, in order
    target: Sequence[Path]  # sets default lengths, even if it is not trained on
    validation: Sequence[Path]
    epoch: Sequence[Path] = ()  # what `epochs` counts passes over, if that is not the target

    @property
    def epoch_pairs(self) -> int:
        return count_rows(self.epoch or self.target)

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Each document to train on with its summary, phase after phase."""
        return read_pairs([shard for phase in self.phases for shard in phase])


@dataclass(frozen=True)
class TrainingJob:
    """What `Model.train` is given."""

    data: TrainingData
    seed: int
    out: Path  # an empty folder for the model's files
    checkpoints: Path  # a folder that is kept when a run is interrupted
    device: str
    start: Path | None = None  # a saved model of the same settings, to go on from


def count_rows(shards: Sequence[Path]) -> int:
    return sum(pq.read_metadata(shard).num_rows for shard in shards)


def sample_rows(rows: int, at_most: int) -> Indices:
    """Ascending row numbers, the same for every seed and system, so that losses compare."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, at_most), replace=False))


def read_pairs(shards: Sequence[Path]) -> Iterator[tuple[str, str]]:
    for chunk in read_rows(shards, np.arange(count_rows(shards)), ["document", "summary"]):
        yield from zip(chunk["document"], chunk["summary"], strict=True)


def read_rows(
    shards: Sequence[Path], rows: Indices, columns: Sequence[str]
) -> Iterator[dict[str, list[str]]]:
    """The text of these ascending rows, numbered across the shards, a chunk at a time."""

    def among(start: int, count: int) -> Indices:
        return rows[np.searchsorted(rows, start) : np.searchsorted(rows, start + count)] - start

    start = 0
    for shard in shards:
        # Without a buffer size, Arrow reads a whole row group, which may be the whole file.
        with pq.ParquetFile(shard, buffer_size=1 << 20, pre_buffer=False) as file:
            if not len(among(start, file.metadata.num_rows)):
                start += file.metadata.num_rows
                continue
            for chunk in file.iter_batches(CHUNK, columns=list(columns), use_threads=False):
                if len(wanted := among(start, len(chunk))):
                    taken = chunk.take(wanted).to_pydict()
                    yield {name: [text or "" for text in taken[name]] for name in columns}
                start += len(chunk)


class MappedRows:
    """Rows written once to an Arrow file, then read in any order through a memory map."""

    def __init__(self, path: Path, schema: pa.Schema, chunks: Iterable[dict[str, Any]]) -> None:
        path.unlink(missing_ok=True)  # truncating it would break an older map of it
        with pa.ipc.new_file(str(path), schema) as writer:
            for chunk in chunks:
                writer.write(pa.record_batch(chunk, schema=schema))
        with pa.memory_map(str(path)) as file:
            self._table = pa.ipc.open_file(file).read_all()

    def __len__(self) -> int:
        return len(self._table)

    def numbers(self, column: str) -> Indices:
        return np.asarray(self._table[column], dtype=np.int64)

    def take(self, rows: Iterable[int]) -> list[dict[str, Any]]:
        # Table.take would first join all the chunks in memory.
        return [self._table.slice(row, 1).to_pylist()[0] for row in rows]


@dataclass(frozen=True)
class Lengths:
    min_tokens: int  # of a model that was not trained
    long_tokens: int  # few of the target's summaries have more
    max_tokens: int  # where training cuts a summary, and by default decoding


def summary_lengths(target: Sequence[Path], split: Split, limit: int | None) -> Lengths:
    """Default lengths, from the target's summaries. A `limit` that the user set comes first."""
    chunks = read_rows(target, sample_rows(count_rows(target), LENGTH_SAMPLE), ["summary"])
    counts = [len(tokens) for c in chunks for tokens in split(c["summary"]) if tokens]
    if not counts:
        raise InputError(
            "The target's training split has no summary to take lengths from. "
            "Give a target that has summaries."
        )
    fewest = int(np.quantile(counts, _SHORT_QUANTILE, method="nearest"))
    long = int(np.quantile(counts, _LONG_QUANTILE, method="higher"))
    most = limit or math.ceil(_HEADROOM * long) + _SPARE_TOKENS
    return Lengths(min(fewest, most), long, most)
