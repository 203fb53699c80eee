"""The report's charts: their axes, and training curves as a panel for each system."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Any, Self

_MARGIN = 0.06  # of the span, at each end: room for a dot, or half a label
_POINTS = 50  # of a line, beside its last
_WIDER = 1.5  # times the usual span, beyond which a panel gets its own axis
_LOSSES, _REWARDS = ("train_loss", "validation_loss"), ("baseline_reward", "sample_reward")

Point = tuple[int, float]  # a step and a value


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

    @property
    def span(self) -> float:
        return self.high - self.low

    def across(self, value: float) -> float:
        return round(100 * (value - self.low) / self.span, 1)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 1)

    def ticks(self, most: int = 5, sign: str = "") -> dict[float, str]:
        """Round values, with their labels."""
        least = self.span / most
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor > least)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {k * step: f"{k * step:{sign},.{decimals}f}" if k else "0" for k in multiples}


@dataclass(frozen=True)
class Training:
    """The training curve of one seed."""

    curve: Sequence[Mapping[str, Any]]  # each point has `step`, and metrics by name
    kept_step: int

    def line(self, metric: str) -> list[Point]:
        points = [(at["step"], at[metric]) for at in self.curve if at.get(metric) is not None]
        return points[: -1 : math.ceil(len(points) / _POINTS) or 1] + points[-1:]


@dataclass(frozen=True)
class Panel:
    system: str
    faint: list[list[Point]]
    strong: list[list[Point]]
    kept: list[Point]

    @property
    def points(self) -> list[Point]:
        return [point for line in self.faint + self.strong for point in line]

    @property
    def values(self) -> Axis:
        return Axis.around(value for _, value in self.points)


@dataclass(frozen=True)
class PanelGroup:
    """Panels that share their axes. Losses can be compared only within one model."""

    model: str
    shows_reward: bool
    panels: list[Panel]
    steps: Axis
    values: Axis

    @property
    def runs(self) -> int:
        return sum(len(panel.strong) for panel in self.panels)

    def draws(self, kind: str) -> bool:
        """Whether any panel has a `faint` or a `strong` line. One point makes no line."""
        return any(len(line) > 1 for panel in self.panels for line in getattr(panel, kind))

    def axis_of(self, panel: Panel) -> Axis:
        """The shared one, unless the panel would have flattened the others."""
        is_within = all(self.values.low <= value <= self.values.high for _, value in panel.points)
        return self.values if is_within else panel.values


def panel_groups(
    trainings: Mapping[str, Sequence[Training]], models: Mapping[str, str]
) -> list[PanelGroup]:
    """Both are by system."""
    panels: dict[tuple[str, bool], list[Panel]] = {}
    for system, seeds in trainings.items():
        # The loss of self-critical training hovers around zero, however well it goes.
        shows_reward = any(seed.line(_REWARDS[1]) for seed in seeds)
        panel = _panel(system, seeds, *(_REWARDS if shows_reward else _LOSSES))
        panels.setdefault((models[system], shows_reward), []).append(panel)
    groups = []
    for (model, shows_reward), own in panels.items():
        steps = Axis.around([0, *(step for each in own for step, _ in each.points)])
        widest = _WIDER * median_low(each.values.span for each in own)
        usual = (y for each in own if each.values.span <= widest for _, y in each.points)
        groups.append(PanelGroup(model, shows_reward, own, steps, Axis.around(usual)))
    return groups


def _panel(system: str, seeds: Sequence[Training], faint: str, strong: str) -> Panel:
    kept = [
        (at["step"], at[strong])
        for seed in seeds
        for at in seed.curve
        if at["step"] == seed.kept_step and at.get(strong) is not None
    ]
    return Panel(system, [s.line(faint) for s in seeds], [s.line(strong) for s in seeds], kept)
