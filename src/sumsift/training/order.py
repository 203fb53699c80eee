"""Which rows each step sees. The whole run is planned first, so resuming needs only the step."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

WINDOW = 32  # batches whose rows are sorted by length together


def shuffled_batches(rows: int, steps: int, batch_size: int, rng: np.random.Generator) -> Indices:
    """Row numbers [steps, batch_size]. No row comes again until every row has come."""
    passes, rest = divmod(steps * batch_size, rows)
    order = [rng.permutation(rows) for _ in range(passes)] + [rng.choice(rows, rest, replace=False)]
    return np.concatenate(order).reshape(steps, batch_size)


def bucketed(batches: Indices, lengths: Indices, rng: np.random.Generator) -> Indices:
    """The same rows, regrouped within windows so that those of a batch have similar lengths."""
    batch_size = batches.shape[1]
    # A window longer than one pass would sort the copies of a row into the same batch.
    window = max(1, min(WINDOW, len(np.unique(batches)) // batch_size))
    regrouped = []
    for start in range(0, len(batches), window):
        rows = batches[start : start + window].ravel()
        by_length = rows[np.argsort(lengths[rows], kind="stable")]
        regrouped.append(rng.permutation(by_length.reshape(-1, batch_size)))
    return np.concatenate(regrouped)


def sample(rows: int, at_most: int) -> Indices:
    """Ascending row numbers, the same for every seed and system, so that figures compare."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, at_most), replace=False))
