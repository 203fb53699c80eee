"""Sorting and grouping more rows than memory holds.

The memory of Polars' streaming sort grows with its input, up to a budget that only the process's
environment can set.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

ROWS_IN_MEMORY = 250_000
_SAMPLES_A_RUN = 64


def sorted_ranges(
    frames: Iterable[pl.DataFrame], column: str, scratch: Path
) -> Iterator[pl.DataFrame]:
    """The same rows, as frames of rising ranges of a numeric column. Equal values stay together.

    What does not fit in memory goes to disk as sorted runs, from which each range is cut.
    """
    with TemporaryDirectory(dir=scratch) as folder:
        runs: list[Path] = []
        samples = []
        for batch, is_last in _batches(frames):
            if is_last and not runs:
                yield batch
                return
            run, step = batch.sort(column), max(1, ROWS_IN_MEMORY // _SAMPLES_A_RUN)
            runs.append(Path(folder, f"{len(runs)}.parquet"))
            run.write_parquet(runs[-1], compression="lz4", row_group_size=step)
            samples.append(run[column].gather_every(step).to_numpy().copy())
        edges = np.unique(np.sort(np.concatenate(samples))[::_SAMPLES_A_RUN]).tolist()
        value = pl.col(column)
        for low, high in zip(edges, [*edges[1:], None], strict=True):
            within = value >= low if high is None else value.is_between(low, high, closed="left")
            yield pl.scan_parquet(runs, glob=False).filter(within).collect()


def _batches(frames: Iterable[pl.DataFrame]) -> Iterator[tuple[pl.DataFrame, bool]]:
    held: list[pl.DataFrame] = []
    rows = 0
    for frame in frames:
        if rows >= ROWS_IN_MEMORY:
            yield pl.concat(held), False
            held, rows = [], 0
        held.append(frame)
        rows += frame.height
    yield pl.concat(held), True
