"""How many words each of some texts shares with each other one."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from sumsift.text.words import WordTokeniser


def word_overlaps(texts: Sequence[str]) -> NDArray[np.float64]:
    """The F-score of shared words for every two texts, as in ROUGE-1. Empty texts are alike."""
    from scipy.sparse import csr_array  # slow to import

    # With a feature for each word's first use, its second and so on, a product counts overlaps.
    uses = [
        [f"{word} {use}" for word, count in Counter(own).items() for use in range(count)] or [""]
        for own in ([w for w in split if w[0].isalnum()] for split in WordTokeniser().split(texts))
    ]
    _, columns = np.unique(np.array(list(chain(*uses)), object), return_inverse=True)
    features = csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, uses)])))
    shared = (features @ features.T).toarray()
    return np.asarray(2 * shared / np.add.outer(shared.diagonal(), shared.diagonal()))
