"""Whether two systems differ, given the noise of training and of the choice of documents."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05

Scores = NDArray[np.float64]  # seeds × documents, NaN where undefined


@dataclass(frozen=True)
class Difference:
    difference: float
    low: float
    high: float
    p: float
    documents: int


def difference(system: Scores, baseline: Scores) -> Difference | None:
    """The mean difference and its 95% interval, or None with fewer than two documents.

    Its variance has three parts: the seeds of each system, and the paired documents. Student's t
    takes their degrees of freedom as Satterthwaite combines them.
    """
    from scipy.stats import t  # slow to import

    defined = ~(np.isnan(system).any(axis=0) | np.isnan(baseline).any(axis=0))
    if defined.sum() < 2:
        return None
    system, baseline = system[:, defined], baseline[:, defined]
    paired = system.mean(axis=0) - baseline.mean(axis=0)
    samples = [s for s in (system.mean(axis=1), baseline.mean(axis=1), paired) if len(s) > 1]
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    freedoms = np.array([len(sample) - 1 for sample in samples])

    mean, error = float(paired.mean()), math.sqrt(variances.sum())
    if error < 1e-12:  # every document gives the same difference
        return Difference(mean, mean, mean, float(abs(mean) < 1e-12), len(paired))
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    margin = float(t.ppf(1 - ALPHA / 2, freedom)) * error
    p = 2 * float(t.sf(abs(mean) / error, freedom))
    return Difference(mean, mean - margin, mean + margin, p, len(paired))


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Adjusted so that the chance of any false verdict among them is at most ALPHA."""
    adjusted, highest = {}, 0.0
    for place, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - place) * p_values[name]))
        adjusted[name] = highest
    return adjusted


def verdict(difference: float, adjusted_p: float) -> str:
    if adjusted_p >= ALPHA:
        return "no difference found"
    return "helps" if difference > 0 else "harms"
