"""Training curves, as a panel for each system."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sumsift.report.axis import Axis

_POINTS = 50  # of a line, beside its last
_LOSSES, _REWARDS = ("train_loss", "validation_loss"), ("baseline_reward", "sample_reward")

Point = tuple[int, float]  # a step and a value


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
        points = [point for each in own for line in each.faint + each.strong for point in line]
        steps = Axis.around([0, *(step for step, _ in points)])
        groups.append(
            PanelGroup(model, shows_reward, own, steps, Axis.around(y for _, y in points))
        )
    return groups


def _panel(system: str, seeds: Sequence[Training], faint: str, strong: str) -> Panel:
    kept = [
        (at["step"], at[strong])
        for seed in seeds
        for at in seed.curve
        if at["step"] == seed.kept_step and at.get(strong) is not None
    ]
    return Panel(system, [s.line(faint) for s in seeds], [s.line(strong) for s in seeds], kept)
