"""The training loop. It knows no model: what a step sees and minimises is the caller's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sumsift import progress
from sumsift.errors import InputError
from sumsift.training import checkpoint
from sumsift.training.checkpoint import History, Point

CHECKPOINTS = 10  # at least so many a run, each with a validation
CURVE_POINTS = 100


@dataclass(frozen=True)
class Fit:
    curve: list[Point]
    best: Point
    resumed_from_step: int | None


def fit(
    model: nn.Module,
    optimiser: Optimizer,
    train_loss: Callable[[int], Tensor],
    validation_loss: Callable[[int], float | None],
    *,
    steps: int,
    clip: float,
    checkpoints: Path,
    keep_from: int = 1,
) -> Fit:
    """Train, and leave `model` at its checkpoint of lowest validation loss from `keep_from` on.

    Steps count from 1. Both losses must depend on the weights and the step alone: then a run
    that resumes ends exactly like one that was never stopped.
    """
    history = checkpoint.restore(checkpoints, model, optimiser)
    start = history.step
    losses: list[float] = []
    with progress.bar("steps", steps) as advance:
        advance(start)
        for step in range(start + 1, steps + 1):
            model.train()
            losses.append(_finite(update(model, optimiser, train_loss(step), clip), step))
            is_checkpoint = _is_due(step, steps, CHECKPOINTS)
            if is_checkpoint or _is_due(step, steps, CURVE_POINTS):
                history.curve.append(
                    Point(step=step, train_loss=fmean(losses), validation_loss=None)
                )
                losses.clear()
            if is_checkpoint:
                model.eval()
                with torch.no_grad():
                    if (loss := validation_loss(step)) is not None:
                        history.curve[-1]["validation_loss"] = _finite(loss, step)
                if step >= keep_from:
                    _keep_if_best(model, history)
                checkpoint.save(checkpoints, model, optimiser, history)
            advance(1)
    assert history.best is not None  # the last step is always a candidate
    model.load_state_dict(history.best_weights)
    model.eval()
    return Fit(history.curve, history.best, resumed_from_step=start or None)


def update(model: nn.Module, optimiser: Optimizer, loss: Tensor, clip: float) -> float:
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), clip)
    optimiser.step()
    return loss.item()


def _is_due(step: int, steps: int, times: int) -> bool:
    return step == steps or step % max(1, steps // times) == 0


def _keep_if_best(model: nn.Module, history: History) -> None:
    """With nothing to validate on, the latest checkpoint counts as the best."""
    latest = history.curve[-1]
    loss = latest["validation_loss"]
    lowest = history.best["validation_loss"] if history.best else None
    if loss is None or lowest is None or loss < lowest:
        history.best, history.best_weights = latest, checkpoint.weights_of(model)


def _finite(loss: float, step: int) -> float:
    if not math.isfinite(loss):
        raise InputError(
            f"Training diverged: the loss is {loss} at step {step}. "
            "Lower the model's learning_rate, for example to a tenth."
        )
    return loss
