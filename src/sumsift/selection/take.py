"""Which rows of a ranking make a selection: its top or bottom, or a stratified sample of those."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, SerializeAsAny, field_validator, model_validator

from sumsift.core.errors import InputError
from sumsift.core.settings import Settings
from sumsift.selection.ranking import Ranking
from sumsift.selection.scorer import Scorer

DEFAULT_SCORER = "pair"

Admit = Callable[[pl.DataFrame], pl.DataFrame]
Counts = NDArray[np.int64]

_BINS = {"ratio": 12, "length": 9}  # as many as the paper has
_CENTRAL = (0.005, 0.995)
_MOST_SPARE_ROWS = 5000


class Match(Settings):
    """The measure whose histogram a selection shares with the target."""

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

    def report(self, taken: Counts) -> list[dict[str, float]]:
        wanted = largest_remainder(self.weights, int(taken.sum()))
        return [
            {"low": float(low), "high": float(high), "wanted": int(due), "taken": int(count)}
            for (low, high), due, count in zip(pairwise(self.edges), wanted, taken, strict=True)
            if self.match
        ]


def largest_remainder(weights: Counts, n: int) -> Counts:
    """Whole numbers that sum to `n`, in proportion to `weights`."""
    shares, remainders = np.divmod(weights * n, weights.sum())
    shares[np.argsort(-remainders, kind="stable")[: n - shares.sum()]] += 1
    return np.asarray(shares)


def quotas(weights: Counts, available: Counts, n: int) -> Counts:
    """As `largest_remainder`, but what an exhausted bin cannot give is spread over the others."""
    taken = np.zeros_like(weights)
    while missing := n - int(taken.sum()):
        left = available - taken
        open_weights = np.where(left > 0, weights, 0)
        taken += np.minimum(
            largest_remainder(open_weights if open_weights.any() else left, missing), left
        )
    return taken


@dataclass(frozen=True)
class Taken:
    rows: pl.DataFrame
    bins: list[dict[str, float]]  # only where rows are matched
    refused: int  # rows that were passed over as copies


class _Rule(Settings):
    take: Literal["top", "bottom"] = "top"
    match: Match | None = None


class Take(_Rule):
    n: PositiveInt

    def rows(self, ranking: Ranking, target: pl.DataFrame, admit: Admit | None = None) -> Taken:
        """Walks down the ranking until each bin is full. `target` has the lengths of its pairs."""
        bins = Bins.of(target, self.match)
        seen, is_exhausted = np.zeros_like(bins.weights), np.zeros(len(bins.weights), bool)
        have, kept = seen.copy(), []
        while True:
            available = np.where(is_exhausted, have, self.n)
            if available.sum() < self.n:
                raise self._too_few(int(have.sum()), int(seen.sum()), bins)
            wanted = quotas(bins.weights, available, self.n)
            if not (missing := (wanted - have).clip(0)).any():
                break
            # Spare rows, in case some are copies: more of them the more have been.
            spare = (missing // 8 + 8 + 2 * (seen - have)).clip(max=_MOST_SPARE_ROWS)
            asked = np.where(missing > 0, missing + spare, 0)
            pages = ranking.pages(from_bottom=self.take == "bottom")
            fresh = _next_in_each_bin(pages, bins, seen, asked)
            kept.append(admit(fresh) if admit else fresh)
            is_exhausted |= bins.histogram(fresh) < asked
            seen += bins.histogram(fresh)
            have += bins.histogram(kept[-1])

        is_wanted = pl.col("place").rank().over("bin") <= _of_bin(wanted)
        rows = pl.concat(kept).filter(is_wanted).sort("rank")
        walked = rows.group_by("bin").agg(pl.col("place").max() + 1)["place"].sum()
        return Taken(rows.drop("bin", "place"), bins.report(wanted), int(walked) - self.n)

    def _too_few(self, usable: int, seen: int, bins: Bins) -> InputError:
        which = f"have {bins.span}" if self.match else "can be ranked"
        fixes = ["Lower n", "select without matching" if self.match else "add to the pool"]
        if usable < seen:
            which += " and are no copies of each other"
            fixes.append("keep duplicates (--keep-duplicates, or guards: {duplicates: false})")
        return InputError(
            f"n is {self.n:,}, but only {usable:,} rows of the pool {which}. {', or '.join(fixes)}."
        )


def _of_bin(values: Counts) -> pl.Expr:
    return pl.lit(pl.Series(values)).gather("bin")


def _next_in_each_bin(
    pages: Iterable[pl.DataFrame], bins: Bins, skipped: Counts, asked: Counts
) -> pl.DataFrame:
    """The rows, in walking order, with their `bin` and their `place` in it."""
    found, passed = [], np.zeros_like(asked)
    for page in pages:
        rows = page.with_columns(bin=bins.number(page)).filter(pl.col("bin") >= 0)
        rows = rows.with_columns(place=pl.int_range(pl.len()).over("bin") + _of_bin(passed))
        is_next = pl.col("place").is_between(_of_bin(skipped), _of_bin(skipped + asked), "left")
        found.append(rows.filter(is_next))
        passed = passed + bins.histogram(rows)
        if (passed >= skipped + asked).all():
            break
    return pl.concat(found)


class Selection(_Rule):
    """With several sizes, each system that uses it chooses among them, and none, on validation."""

    n: PositiveInt | Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    scorer: SerializeAsAny[Scorer] = Field(default=DEFAULT_SCORER)  # type: ignore[assignment]

    @field_validator("n", mode="before")
    @classmethod
    def _whole_numbers(cls, given: Any) -> Any:
        sizes = given if isinstance(given, list | tuple) else [given]
        if not sizes or not all(isinstance(n, int | np.integer) and n > 0 for n in sizes):
            raise ValueError(f"expected a whole number above 0, or a list of them, not {given!r}.")
        if len(sizes) > 100 or max(sizes) > 10**9:
            raise ValueError("the limit is 100 sizes, of at most 1,000,000,000 rows.")
        return given

    @property
    def is_swept(self) -> bool:
        return isinstance(self.n, tuple)

    @property
    def sizes(self) -> list[int]:
        return sorted(set(self.n)) if isinstance(self.n, tuple) else [self.n]
