"""Where a value lies on a chart, in percent, so that charts stretch while their text does not."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_MARGIN = 0.06  # of the span, at each end: room for a dot, or half a label


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float | None]) -> Self:
        known = [value for value in values if value is not None and math.isfinite(value)] or [0]
        low, high = min(known), max(known)
        margin = (high - low) * _MARGIN if high - low > 1e-9 else 0.01 * max(1, abs(high))
        return cls(low - margin, high + margin)

    def across(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 1)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 1)

    def ticks(self, most: int = 5, sign: str = "") -> dict[float, str]:
        """Round values, with their labels."""
        least = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor > least)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {k * step: f"{k * step:{sign},.{decimals}f}" if k else "0" for k in multiples}
