"""The one rule that names the best of several systems, sizes, options or seeds."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np

from sumsift.evaluation.statistics import Scores, difference, mean_of

Key = TypeVar("Key")

_CLEAR_CONFIDENCE = 0.9


def choose(validation: Mapping[Key, Scores], prefer: Iterable[Key] = ()) -> Key:
    """The candidate with the best mean on validation, or the earliest of equals.

    With `prefer`, it is the first of those that is a candidate, unless others are ahead of it with
    90% confidence: on a few dozen documents the highest mean is mostly luck.
    """
    preferred = next((key for key in prefer if key in validation), None)
    if preferred is None:
        return max(validation, key=lambda key: _merit(validation[key]))
    gains = {key: difference(scores, validation[preferred]) for key, scores in validation.items()}
    clear = {
        key: gain.difference
        for key, gain in gains.items()
        if gain and gain.difference > 0 and gain.p / 2 < 1 - _CLEAR_CONFIDENCE
    }
    return max(clear, key=clear.__getitem__, default=preferred)


def _merit(scores: Scores) -> float:
    mean = mean_of(scores)
    return -np.inf if mean is None else mean
