"""Warnings about recipes that are known to give a poor model."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from sumsift.experiment.system import TARGET
from sumsift.report.cautions import Caution, Concern
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph

_SMALL_SHARE = 1 / 3  # of the updates
_LAST_PART, _STILL_FALLING = 0.3, 0.01  # of the updates; of the validation loss


def training_cautions(graph: Graph, artifacts: Artifacts) -> Iterator[Caution]:
    for name, system in graph.experiment.systems.items():
        run = graph.best_run(name, artifacts)
        if not (system.model and run and run.seed is not None and run.model in artifacts):
            continue
        training = str(run.training(artifacts))
        is_mixed = any(TARGET in phase and len(phase) > 1 for phase in system.train_on)
        share = _target_share(graph, training, artifacts) if is_mixed and not system.keep else 1
        if share < _SMALL_SHARE:
            said = f"Your own pairs are only a small share of what '{name}' learns from"
            fix = "To train on them alone at the end, move the other data from train_on to first."
            yield Caution(Concern.DILUTED, f"{said} ({share:.0%}).", fix, name)
        if left := artifacts[training].stats.get("steps_left_out"):
            done = artifacts[training].stats["steps"]
            said = f"The minutes of '{name}' were over after {done:,} of {done + left:,} updates."
            yield Caution(Concern.UNFINISHED, said, "More time may give a better model.", name)
        elif _is_still_falling(artifacts[training].folder / "curve.json"):
            said = f"'{name}' was still improving when its training ended."
            fix = "Raise the model's epochs or steps, or its learning_rate."
            yield Caution(Concern.UNFINISHED, said, fix, name)


def _target_share(graph: Graph, training: str, artifacts: Artifacts) -> float:
    target = graph.splits["train"]
    return fmean(
        artifacts[target].stats["rows"] / sum(artifacts[stage].stats["rows"] for stage in phase)
        if target in phase
        else 0
        for phase in graph.stages[training].phases
    )


def _is_still_falling(file: Path) -> bool:
    curve = json.loads(file.read_bytes()) if file.exists() else []
    losses = {at["step"]: at["validation_loss"] for at in curve if at.get("validation_loss")}
    if len(losses) < 2:
        return False
    *_, last = losses
    earlier = [loss for step, loss in losses.items() if step <= (1 - _LAST_PART) * last]
    is_lowest = losses[last] == min(losses.values())
    return bool(earlier and is_lowest and losses[last] < (1 - _STILL_FALLING) * min(earlier))
