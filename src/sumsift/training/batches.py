"""The rows of every step, chosen before training, so that only those rows are ever read."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from sumsift.core.errors import InputError
from sumsift.training.data import Indices, count_rows

WINDOW = 32  # batches whose rows are sorted by length together


class BatchSampler:
    """The batches of a whole run, so that resuming needs only the step.

    The steps are shared equally among the phases, in order; later ones get what is left over.
    """

    def __init__(
        self, phases: Sequence[Sequence[Path]], steps: int, batch_size: int, seed: int
    ) -> None:
        if not phases or not all(count_rows(phase) for phase in phases):
            raise InputError("There is no pair to train on. Check the system's train_on.")
        if steps < len(phases):
            raise InputError(
                f"{len(phases)} phases need at least as many steps, and there are {steps}. "
                "Raise the model's steps or epochs."
            )
        self.shards = list(dict.fromkeys(shard for phase in phases for shard in phase))
        edges = np.cumsum([0, *(count_rows([shard]) for shard in self.shards)])
        rows_of = dict(
            zip(self.shards, (np.arange(*ends) for ends in pairwise(edges)), strict=True)
        )
        self.pairs = int(edges[-1])

        self._rng = np.random.default_rng(seed)
        self._planned = []
        for index, phase in enumerate(phases):
            rows = np.concatenate([rows_of[shard] for shard in phase])
            phase_steps = (steps + index) // len(phases)
            self._planned.append(
                rows[shuffled_batches(len(rows), phase_steps, batch_size, self._rng)]
            )
        self.seen: Indices = np.unique(np.concatenate(self._planned))  # numbered across `shards`
        self.last_phase_from = steps - len(self._planned[-1]) + 1

    def batches(self, lengths: Indices) -> Indices:
        """Places in `seen` [steps, batch_size], given the length of each of its rows. Call once."""
        places = (np.searchsorted(self.seen, planned) for planned in self._planned)
        return np.concatenate([bucketed(phase, lengths, self._rng) for phase in places])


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
