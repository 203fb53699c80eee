"""How much of the pool to train on, in plain words and as a file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from sumsift.corpus.shards import beside, with_all_columns


@dataclass(frozen=True)
class Recommendation:
    system: str
    selection: str
    n: int  # 0 adds nothing
    by: str  # the figure that was compared on validation
    curve: Sequence[Mapping[str, Any]]  # `n`, `mean`, and against 0: `difference`, `low`, `high`
    phases: Sequence[Sequence[Path]] = ()  # the files that the chosen size was trained on

    @property
    def file(self) -> str:
        return f"training-sets/{self.system}.parquet"

    def changes(self) -> list[tuple[int, float]]:
        """Each place on the curve that has one, with its difference from adding nothing."""
        known = (item for item in enumerate(self.curve) if "difference" in item[1])
        return [(0, 0.0), *((place, point["difference"]) for place, point in known)]

    def in_words(self) -> str:
        best = next(point for point in self.curve if point["n"] == self.n)
        if not self.n:
            said = [
                f"Add nothing from '{self.selection}': the pool does not help here.",
                f"No size that was tried scored above the rest of the data alone in {self.by}.",
            ]
        else:
            said = [f"Add {self.n:,} pairs from '{self.selection}'."]
        if "difference" in best:
            said.append(f"On validation they raise {self.by} by {best['difference']:.3f}.")
            if best["low"] <= 0:
                said.append("That is within the noise, so adding nothing may do as well.")
        if self.n == self.curve[-1]["n"]:
            said.append("This was the largest size tried: a larger one may do better still.")
        return " ".join([*said, f"The training set is {self.file}."])

    def training_set(self) -> Iterator[pl.DataFrame]:
        numbers = [number for number, files in enumerate(self.phases, 1) for _ in files]
        parts = with_all_columns([file for files in self.phases for file in files])
        for number, rows in zip(numbers, parts, strict=True):
            rows = rows.with_columns(split=pl.lit("train"))  # a pool's own splits mean nothing here
            phase = pl.select(phase=pl.repeat(number, rows.height))
            yield beside(rows, phase) if len(self.phases) > 1 else rows
