"""Selections that have the target's histogram of compression ratio or of summary length."""

from itertools import pairwise
from typing import Any, Literal, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from sumsift.errors import InputError
from sumsift.settings import Settings

Counts = NDArray[np.int64]

_BINS = {"ratio": 12, "length": 9}  # as many as the paper has
_CENTRAL = (0.005, 0.995)
_OUTSIDE = -1


class Bin(TypedDict):
    low: float
    high: float
    wanted: int
    taken: int


class Match(Settings):
    by: Literal["ratio", "length"]
    edges: tuple[float, ...] | None = Field(default=None, min_length=2)

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"by": given} if isinstance(given, str) else given

    @field_validator("edges")
    @classmethod
    def _rising(cls, edges: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if edges and any(low >= high for low, high in pairwise(edges)):
            raise ValueError("each edge must be above the one before it.")
        return edges

    def measure(self, lengths: pl.DataFrame) -> NDArray[np.float64]:
        words = lengths["summary_words"].cast(pl.Float64)
        return (words / lengths["document_words"] if self.by == "ratio" else words).to_numpy()


def matched(
    ranking: pl.DataFrame, target: pl.DataFrame, match: Match, n: int
) -> tuple[pl.DataFrame, list[Bin]]:
    """The first rows of `ranking` in each bin, `n` in all, and how each bin fared."""
    measured = match.measure(target)
    measured = measured[np.isfinite(measured)]
    if not len(measured):
        raise InputError(f"matching on {match.by} needs a target with summaries. Leave it out.")
    low, high = np.quantile(measured, _CENTRAL, method="nearest")
    edges = np.array(
        match.edges or np.linspace(low, high, _BINS[match.by] + 1 if low < high else 2)
    )
    span = f"a {match.by} from {edges[0]:.3g} to {edges[-1]:.3g}"

    bins = _bin_of(match.measure(ranking), edges)
    weights, available = _histogram(_bin_of(measured, edges), edges), _histogram(bins, edges)
    if not weights.any():
        raise InputError(f"no pair of the target has {span}. Widen the edges, or leave them out.")
    if available.sum() < n:
        raise InputError(
            f"n is {n:,}, but only {available.sum():,} rows of the pool have {span}. "
            "Lower n, or select without matching."
        )
    taken = quotas(weights, available, n)
    rows = np.concatenate([np.flatnonzero(bins == i)[:count] for i, count in enumerate(taken)])
    report = [
        Bin(low=float(start), high=float(end), wanted=int(wanted), taken=int(count))
        for (start, end), wanted, count in zip(
            pairwise(edges), largest_remainder(weights, n), taken, strict=True
        )
    ]
    return ranking[np.sort(rows)], report


def largest_remainder(weights: Counts, n: int) -> Counts:
    """Whole numbers that sum to `n`, in proportion to `weights`."""
    shares, remainders = np.divmod(weights * n, weights.sum())
    shares[np.argsort(-remainders, kind="stable")[: n - shares.sum()]] += 1
    return np.asarray(shares)


def quotas(weights: Counts, available: Counts, n: int) -> Counts:
    """As `largest_remainder`, but what a dry bin cannot give is spread over the others."""
    taken = np.zeros_like(weights)
    while missing := n - int(taken.sum()):
        left = available - taken
        open_weights = weights * (left > 0)
        taken += np.minimum(
            largest_remainder(open_weights if open_weights.any() else left, missing), left
        )
    return taken


def _bin_of(values: NDArray[np.float64], edges: NDArray[np.float64]) -> Counts:
    """A bin holds its lower edge, and the last bin its upper edge too."""
    inside = (values >= edges[0]) & (values <= edges[-1])
    return np.where(inside, np.searchsorted(edges[1:-1], values, side="right"), _OUTSIDE)


def _histogram(bins: Counts, edges: NDArray[np.float64]) -> Counts:
    return np.bincount(bins[bins != _OUTSIDE], minlength=len(edges) - 1)
