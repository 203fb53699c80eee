"""Verdicts on differences, and the intervals that they rest on.

docs/evaluation.md gives the method, and benchmarks/verdicts.py its error rate and its power.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sumsift.evaluation.statistics import (
    ALPHA,
    Scores,
    SystemScores,
    both_defined,
    difference,
    holm,
)

HELPS, HARMS, NOT_FOUND = "helps", "harms", "no difference found"
NEGLIGIBLE, UNDECIDED = "no difference that matters", "too little evidence"
MARGIN = 0.01  # the least difference that matters: one point of ROUGE

Pair = tuple[str, str]  # a system, and what it is compared with
Floats = NDArray[np.float64]

_OWN_SHARE = 0.2  # of ALPHA for each seed beyond the first; more gave over 5% in simulation
_NO_NOISE = 1e-24  # the least variance

_SCHEMA = pl.Schema(
    dict.fromkeys(["system", "baseline", "metric"], pl.String())
    | dict.fromkeys(["difference", "low", "high", "p", "p_holm"], pl.Float64())
    | {"documents": pl.Int64, "verdict": pl.String}
    | {"verdict_low": pl.Float64, "verdict_high": pl.Float64, "finding": pl.String}
)


@dataclass(frozen=True)
class Noise:
    """The variance of a mean difference, in parts: each system's seeds, and last the documents."""

    variances: Floats
    counts: Floats  # of seeds, or of documents
    pooled: Floats  # what a part would be with the mean variance of all systems' seeds
    systems: int  # in that mean

    @classmethod
    def of(cls, system: Scores, baseline: Scores, paired: bool, others: Sequence[float]) -> Self:
        """`others` holds each system's variance between seeds. `paired` seeds share a model."""
        tables = [system - baseline] if paired else [system, baseline]
        seeded = [table for table in tables if len(table) > 1]
        samples = [table.mean(axis=1) for table in seeded]
        samples.append(system.mean(axis=0) - baseline.mean(axis=0))
        counts = np.array([len(sample) for sample in samples], dtype=float)
        variances = np.array([sample.var(ddof=1) for sample in samples]) / counts
        others = () if paired or not seeded else others
        pooled = np.array([*(np.mean(others or [0]) / counts[:-1]), 0])
        return cls(variances.clip(_NO_NOISE), counts, pooled, len(others))

    def half_width(self, level: float) -> float:
        """The half width of the interval that misses the true difference at the rate `level`."""
        cautious = self._cautious(level)
        if not self.systems:
            return cautious
        error, freedom = self._shared()
        return min(cautious, max(float(_t(freedom, level)) * error, self._least()))

    def p(self, gain: float) -> float:
        """The smallest level at which the interval leaves out zero."""
        from scipy.optimize import brentq

        def excess(log_level: float) -> float:
            return self.half_width(np.exp(log_level)) - abs(gain)

        if abs(gain) < 1e-12 or excess(0) >= 0:
            return 1.0
        return 0.0 if excess(-50) < 0 else float(np.exp(brentq(excess, -50, 0, xtol=1e-6)))

    def _cautious(self, level: float) -> float:
        """Banerjee's interval, which holds however unequal the parts are."""
        squares = _t(self.counts - 1, level) ** 2 * self.variances
        return float(np.sqrt(squares.sum()))

    def _shared(self) -> tuple[float, float]:
        """The error and its degrees of freedom, if no system is steadier than the average."""
        freedoms = self.counts - 1
        freedoms[:-1] *= self.systems
        return _welch(np.maximum(self.variances, self.pooled), freedoms)

    def _least(self) -> float:
        """The width by this pair's own noise, which a system much noisier than the rest needs."""
        freedoms = self.counts - 1
        level = ALPHA * min(_OWN_SHARE * freedoms[0], 0.5)
        error, freedom = _welch(self.variances[:-1], freedoms[:-1])
        of_documents = _t(freedoms[-1], level) * np.sqrt(self.variances[-1])
        return float(np.hypot(_t(freedom, level) * error, of_documents))


def compare(
    scores: SystemScores,
    pairs: Sequence[Pair],
    primary: str,
    *,
    uncorrected: Collection[Pair] = (),
    paired: Collection[Pair] = (),
    margin: float = MARGIN,
) -> pl.DataFrame:
    """A row for each metric and pair. Only the primary metric gives verdicts.

    The pairs share one chance of a false verdict, except those that are `uncorrected`.
    """
    of_primary = {name: own[primary] for name, own in scores.items() if primary in own}
    verdicts = _verdicts(of_primary, pairs, uncorrected, paired, margin)
    metrics = dict.fromkeys(metric for _, rival in pairs for metric in scores[rival])
    rows = [
        {"system": system, "baseline": rival, "metric": metric, **asdict(found)}
        | (verdicts[system, rival] if metric == primary else {})
        for metric in metrics
        for system, rival in pairs
        if (found := difference(scores[system][metric], scores[rival][metric]))
    ]
    return pl.DataFrame(rows, schema=_SCHEMA)


def _verdicts(
    scores: Mapping[str, Scores],
    pairs: Sequence[Pair],
    uncorrected: Collection[Pair],
    paired: Collection[Pair],
    margin: float,
) -> dict[Pair, dict[str, Any]]:
    whole = (both_defined(table, table)[0] for table in scores.values() if len(table) > 1)
    between_seeds = [float(table.mean(axis=1).var(ddof=1)) for table in whole if table.size]
    gains, noises = {}, {}
    for pair in pairs:
        system, rival = both_defined(*map(scores.__getitem__, pair))
        if system.shape[1] > 1:
            gains[pair] = float(system.mean() - rival.mean())
            noises[pair] = Noise.of(system, rival, pair in paired, between_seeds)

    p_values = {pair: noise.p(gains[pair]) for pair, noise in noises.items()}
    adjusted = holm({pair: p for pair, p in p_values.items() if pair not in uncorrected})
    # At the level where Holm's steps stop, just the intervals with a verdict leave out zero.
    level = ALPHA / max(1, sum(p >= ALPHA for p in adjusted.values()))
    return {
        pair: _verdict(gains[pair], noises[pair], p, level if pair in adjusted else ALPHA, margin)
        for pair, p in (p_values | adjusted).items()
    }


def _verdict(gain: float, noise: Noise, p: float, level: float, margin: float) -> dict[str, Any]:
    width = noise.half_width(level)
    if p < ALPHA:
        verdict = finding = HELPS if gain > 0 else HARMS
    else:
        verdict, finding = NOT_FOUND, NEGLIGIBLE if abs(gain) + width < margin else UNDECIDED
    row = {"p_holm": p, "verdict": verdict, "finding": finding}
    return row | {"verdict_low": gain - width, "verdict_high": gain + width}


def _welch(variances: Floats, freedoms: Floats) -> tuple[float, float]:
    """The standard error of a sum, and Satterthwaite's degrees of freedom."""
    total = variances.sum()
    return float(np.sqrt(total)), float(total**2 / (variances**2 / freedoms).sum())


def _t(freedom: float | Floats, level: float) -> Floats:
    from scipy.special import stdtrit  # slow to import

    return np.abs(stdtrit(freedom, level / 2))  # type: ignore[no-any-return]
