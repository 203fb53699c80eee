"""Which rows of a ranking make a selection."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field, PositiveInt, SerializeAsAny, field_validator

from sumsift.errors import InputError
from sumsift.selection.ranking import Ranking
from sumsift.selection.scorer import Scorer
from sumsift.selection.strata import Bin, Bins, Counts, Match, quotas
from sumsift.settings import Settings

DEFAULT_SCORER = "pair"

Admit = Callable[[pl.DataFrame], pl.DataFrame]

_MOST_SPARE_ROWS = 5000


@dataclass(frozen=True)
class Taken:
    rows: pl.DataFrame
    bins: list[Bin]  # only where rows are matched
    refused: int  # rows that were passed over as copies


class _Way(Settings):
    take: Literal["top", "bottom"] = "top"
    match: Match | None = None


class Take(_Way):
    n: PositiveInt

    def rows(self, ranking: Ranking, target: pl.DataFrame, admit: Admit | None = None) -> Taken:
        """Walks down the ranking until each bin is full. `target` has the lengths of its pairs."""
        bins = Bins.of(target, self.match)
        seen, is_dry = np.zeros_like(bins.weights), np.zeros(len(bins.weights), bool)
        have, kept = seen.copy(), []
        while True:
            available = np.where(is_dry, have, self.n)
            if available.sum() < self.n:
                raise self._too_few(int(have.sum()), int(seen.sum()), bins)
            wanted = quotas(bins.weights, available, self.n)
            if not (missing := (wanted - have).clip(0)).any():
                break
            # Spare rows, in case some are copies: more of them the more have been.
            spare = (missing // 8 + 8 + 2 * (seen - have)).clip(max=_MOST_SPARE_ROWS)
            asked = (missing + spare) * (missing > 0)
            pages = ranking.pages(from_bottom=self.take == "bottom")
            fresh = _next_in_each_bin(pages, bins, seen, asked)
            kept.append(admit(fresh) if admit else fresh)
            is_dry |= bins.histogram(fresh) < asked
            seen += bins.histogram(fresh)
            have += bins.histogram(kept[-1])

        is_wanted = pl.col("place").rank().over("bin") <= pl.lit(pl.Series(wanted)).gather("bin")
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


def _next_in_each_bin(
    pages: Iterable[pl.DataFrame], bins: Bins, skipped: Counts, asked: Counts
) -> pl.DataFrame:
    """The rows, in walking order, with their `bin` and their `place` in it."""
    found, passed = [], np.zeros_like(asked)

    def of_bin(values: Counts) -> pl.Expr:
        return pl.lit(pl.Series(values)).gather("bin")

    for page in pages:
        rows = page.with_columns(bin=bins.number(page)).filter(pl.col("bin") >= 0)
        rows = rows.with_columns(place=pl.int_range(pl.len()).over("bin") + of_bin(passed))
        is_next = pl.col("place").is_between(of_bin(skipped), of_bin(skipped + asked), "left")
        found.append(rows.filter(is_next))
        passed = passed + bins.histogram(rows)
        if (passed >= skipped + asked).all():
            break
    return pl.concat(found)


class Selection(_Way):
    """With several sizes, each system that uses it chooses among them, and none, on validation."""

    n: PositiveInt | Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    scorer: SerializeAsAny[Scorer] = Field(default=DEFAULT_SCORER)  # type: ignore[assignment]

    @field_validator("n", mode="before")
    @classmethod
    def _whole_numbers(cls, given: Any) -> Any:
        sizes = given if isinstance(given, list | tuple) else [given]
        if not sizes or not all(isinstance(n, int | np.integer) and n > 0 for n in sizes):
            raise ValueError(f"expected a whole number above 0, or a list of them, not {given!r}.")
        return given

    @property
    def is_swept(self) -> bool:
        return isinstance(self.n, tuple)

    @property
    def sizes(self) -> list[int]:
        return sorted(set(self.n)) if isinstance(self.n, tuple) else [self.n]
