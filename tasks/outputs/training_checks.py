"""Warnings about recipes that are known to give a poor model."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from sumsift.experiment.system import TARGET
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph

_SMALL_SHARE = 1 / 3  # of the updates
_LAST_PART, _STILL_FALLING = 0.3, 0.01  # of the updates; of the validation loss


def training_warnings(graph: Graph, artifacts: Artifacts) -> Iterator[str]:
    diluted, unfinished = [], []
    for name, system in graph.experiment.systems.items():
        run = graph.best_run(name, artifacts)
        if not (system.model and run and run.seed is not None and run.model in artifacts):
            continue
        training = str(run.training(artifacts))
        is_mixed = any(TARGET in phase and len(phase) > 1 for phase in system.train_on)
        if is_mixed and not system.keep:
            share = _target_share(graph, training, artifacts)
            diluted += [f"'{name}' ({share:.0%})"] * (share < _SMALL_SHARE)
        if _is_still_falling(artifacts[training].folder / "curve.json"):
            unfinished.append(f"'{name}'")
    if diluted:
        yield (
            f"The target gets only a small share of the updates in {', '.join(diluted)}. To keep "
            "them all for it, move the other data from train_on to first."
        )
    if unfinished:
        yield (
            f"The validation loss was still falling at the end of {', '.join(unfinished)}. "
            "Raise the model's epochs or steps, or its learning_rate."
        )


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
