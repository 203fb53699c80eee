"""Means of scores, and differences between two systems with their confidence intervals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

ALPHA = 0.05

Key = TypeVar("Key")

Scores = NDArray[np.float64]  # seeds × documents, NaN where undefined
SystemScores = Mapping[str, Mapping[str, Scores]]  # system → column → scores

_MEANS = pl.Schema(
    {"system": pl.String, "metric": pl.String}
    | dict.fromkeys(["mean", "sd_between_seeds"], pl.Float64())
    | dict.fromkeys(["seeds", "documents", "undefined"], pl.Int64())
)


@dataclass(frozen=True)
class Difference:
    """A system's mean minus the baseline's, with its 95% interval and two-sided p-value."""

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
    from scipy.special import stdtr, stdtrit  # Student's t, without the slow import of scipy.stats

    system, baseline = both_defined(system, baseline)
    if system.shape[1] < 2:
        return None
    paired = system.mean(axis=0) - baseline.mean(axis=0)
    samples = [s for s in (system.mean(axis=1), baseline.mean(axis=1), paired) if len(s) > 1]
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    freedoms = np.array([len(sample) - 1 for sample in samples])

    mean, error = float(paired.mean()), math.sqrt(variances.sum())
    if error < 1e-12:  # every document gives the same difference
        return Difference(mean, mean, mean, float(abs(mean) < 1e-12), len(paired))
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    margin = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    p = 2 * float(stdtr(freedom, -abs(mean) / error))
    return Difference(mean, mean - margin, mean + margin, p, len(paired))


def both_defined(system: Scores, baseline: Scores) -> tuple[Scores, Scores]:
    """Their scores on the documents for which neither lacks one."""
    defined = ~(np.isnan(system).any(axis=0) | np.isnan(baseline).any(axis=0))
    return system[:, defined], baseline[:, defined]


def mean_of(scores: Scores) -> float | None:
    """The mean of the scores that are defined, or None if none is."""
    defined = scores[~np.isnan(scores)]
    return float(defined.mean()) if len(defined) else None


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Holm's adjusted p-values, which keep the chance of any false verdict within ALPHA."""
    adjusted, highest = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[name]))
        adjusted[name] = highest
    return adjusted


def means(scores: SystemScores) -> pl.DataFrame:
    """A row for each system and metric. Undefined scores are left out of means, and counted."""
    rows = []
    for system, columns in scores.items():
        for metric, table in columns.items():
            seed_means = [float(np.nanmean(seed)) for seed in table if not np.isnan(seed).all()]
            mean = float(np.mean(seed_means)) if seed_means else None
            sd = float(np.std(seed_means, ddof=1)) if len(seed_means) > 1 else None
            rows.append((system, metric, mean, sd, *table.shape, int(np.isnan(table).sum())))
    return pl.DataFrame(rows, schema=_MEANS, orient="row")
