"""How many words each of some texts shares with each other one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sumsift.text.words import WordTokeniser


def word_overlaps(texts: Sequence[str]) -> NDArray[np.float64]:
    """The F-score of shared words for every two texts, as in ROUGE-1. Empty texts are alike."""
    from sklearn.feature_extraction import DictVectorizer  # slow to import

    # With a feature for each word's first use, its second and so on, a product counts overlaps.
    uses = [
        {f"{word} {use}": 1 for word, count in Counter(own).items() for use in range(count)}
        or {"": 1}
        for own in ([w for w in split if w[0].isalnum()] for split in WordTokeniser().split(texts))
    ]
    features = DictVectorizer().fit_transform(uses)
    shared = (features @ features.T).toarray()
    return np.asarray(2 * shared / np.add.outer(shared.diagonal(), shared.diagonal()))
