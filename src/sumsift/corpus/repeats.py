"""Which rows of a file have been seen before, at sixteen bytes a row."""

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


class SeenRows:
    """Sorted runs that merge when they are of like size, so the time does not grow as a square."""

    def __init__(self) -> None:
        self._runs: list[tuple[Hashes, Hashes]] = []  # identities, and the first text of each

    def add(self, identities: Hashes, texts: Hashes) -> tuple[NDArray[np.bool_], Hashes]:
        """Whether each row is the first of its identity, and that first row's text."""
        distinct, first, which = np.unique(identities, return_index=True, return_inverse=True)
        first_texts, unseen = texts[first], np.ones(len(distinct), bool)
        for known, their_texts in self._runs:
            places = np.searchsorted(known, distinct).clip(max=len(known) - 1)
            found = known[places] == distinct
            first_texts[found] = their_texts[places[found]]
            unseen &= ~found
        if unseen.any():
            self._push(distinct[unseen], first_texts[unseen])
        is_new = np.zeros(len(identities), bool)
        is_new[first[unseen]] = True
        return is_new, first_texts[which]

    def _push(self, identities: Hashes, texts: Hashes) -> None:
        while self._runs and len(self._runs[-1][0]) < 2 * len(identities):
            known, their_texts = self._runs.pop()
            places = np.searchsorted(known, identities)
            identities = np.insert(known, places, identities)
            texts = np.insert(their_texts, places, texts)
        self._runs.append((identities, texts))
