"""Selections that have the target's histogram of compression ratio or of summary length."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from sumsift.errors import InputError
from sumsift.settings import Settings

Counts = NDArray[np.int64]

_BINS = {"ratio": 12, "length": 9}  # as many as the paper has
_CENTRAL = (0.005, 0.995)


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


@dataclass(frozen=True)
class Bins:
    """The target's histogram. Without a match, one bin holds every row."""

    match: Match | None
    edges: NDArray[np.float64]
    weights: Counts

    @classmethod
    def of(cls, target: pl.DataFrame, match: Match | None) -> Self:
        if match is None:
            return cls(None, np.array([-np.inf, np.inf]), np.array([1]))
        measured = match.measure(target)
        measured = measured[np.isfinite(measured)]
        if not len(measured):
            raise InputError(f"matching on {match.by} needs a target with summaries. Leave it out.")
        low, high = np.quantile(measured, _CENTRAL, method="nearest")
        edges = np.array(
            match.edges or np.linspace(low, high, _BINS[match.by] + 1 if low < high else 2)
        )
        unweighted = cls(match, edges, np.zeros(len(edges) - 1, np.int64))
        if not (weights := unweighted.histogram(target)).any():
            raise InputError(
                f"no pair of the target has {unweighted.span}. Widen the edges, or leave them out."
            )
        return cls(match, edges, weights)

    @property
    def span(self) -> str:
        by = self.match.by if self.match else "value"
        return f"a {by} from {self.edges[0]:.3g} to {self.edges[-1]:.3g}"

    def number(self, rows: pl.DataFrame) -> Counts:
        """Each row's bin, or -1. A bin holds its lower edge, and the last its upper edge too."""
        values = self.match.measure(rows) if self.match else np.zeros(rows.height)
        inside = (values >= self.edges[0]) & (values <= self.edges[-1])
        return np.where(inside, np.searchsorted(self.edges[1:-1], values, side="right"), -1)

    def histogram(self, rows: pl.DataFrame) -> Counts:
        numbers = self.number(rows)
        return np.bincount(numbers[numbers >= 0], minlength=len(self.weights))

    def report(self, taken: Counts) -> list[Bin]:
        wanted = largest_remainder(self.weights, int(taken.sum()))
        return [
            Bin(low=float(low), high=float(high), wanted=int(due), taken=int(count))
            for (low, high), due, count in zip(pairwise(self.edges), wanted, taken, strict=True)
            if self.match
        ]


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
