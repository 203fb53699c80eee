"""Which rows of a ranking make a selection."""

from typing import Literal

import polars as pl
from pydantic import PositiveInt, SerializeAsAny

from sumsift.errors import InputError
from sumsift.selection.kl import Kl
from sumsift.selection.scorer import Scorer
from sumsift.selection.strata import Bin, Match, matched
from sumsift.settings import Settings


class Take(Settings):
    n: PositiveInt
    take: Literal["top", "bottom"] = "top"
    match: Match | None = None

    def rows(self, ranking: pl.DataFrame, target: pl.DataFrame) -> tuple[pl.DataFrame, list[Bin]]:
        """`target` has the lengths of its pairs. There are bins only where rows are matched."""
        if ranking.height < self.n:
            raise InputError(
                f"n is {self.n:,}, but the pool has only {ranking.height:,} rows that can be "
                "ranked. Lower n, or add to the pool."
            )
        ordered = ranking if self.take == "top" else ranking.reverse()
        if self.match:
            return matched(ordered, target, self.match, self.n)
        return ordered.head(self.n), []


class Selection(Take):
    scorer: SerializeAsAny[Scorer] = Kl()
