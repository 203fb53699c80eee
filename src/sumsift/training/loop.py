"""The training loop. It knows no model: what a step sees and minimises is the caller's."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from torch import nn
from torch.optim import Optimizer

from sumsift.core import progress
from sumsift.core.errors import DivergedError
from sumsift.training import checkpoint
from sumsift.training.batches import BatchSampler
from sumsift.training.checkpoint import History, Point

CHECKPOINTS = 10  # at least so many a run, each with a validation
# Where saving is slow, checkpoints are left out so that it takes at most this share of the time.
_SLOW_SAVE_SECONDS, _SAVING_SHARE = 0.5, 0.05
CURVE, CURVE_POINTS = "curve.json", 100

Metrics = dict[str, float]  # of one step, for the curve; always with "train_loss"


@dataclass(frozen=True)
class TrainingStats:
    steps: int
    best_step: int
    validation_loss: float | None  # None without validation pairs
    pairs: int
    pairs_seen: int  # distinct
    truncated_documents: int  # among those seen
    resumed_from_step: int | None
    precision: str | None = None  # what `precision: auto` came to
    steps_left_out: int = 0  # since its minutes were over


@dataclass(frozen=True)
class FitResult:
    curve: list[Point]
    best: Point
    resumed_from_step: int | None

    def write_curve(self, folder: Path) -> None:
        (folder / CURVE).write_bytes(json.dumps(self.curve).encode())

    def stats(self, sampler: BatchSampler, truncated: int) -> TrainingStats:
        return TrainingStats(
            steps=self.curve[-1]["step"],
            best_step=self.best["step"],
            validation_loss=self.best["validation_loss"],
            pairs=sampler.pairs,
            pairs_seen=len(sampler.seen),
            truncated_documents=truncated,
            resumed_from_step=self.resumed_from_step,
        )


def fit(
    model: nn.Module,
    optimiser: Optimizer,
    gradients: Callable[[int], Metrics],
    validation_loss: Callable[[int], float | None],
    *,
    steps: int,
    clip: float,
    checkpoints: Path,
    keep_from: int = 1,
    rewind_after: int | None = None,
    saves: bool = True,
    is_time_up: Callable[[], bool] = lambda: False,
) -> FitResult:
    """Train, and leave `model` at its checkpoint of lowest validation loss from `keep_from` on.

    After the step `rewind_after` it goes on from the best weights so far, and keeps a later one.
    Steps count from 1. Both callbacks must depend on the weights and the step alone: then a run
    that resumes ends exactly like one that was never stopped. Of several processes, one `saves`.
    """
    history = checkpoint.restore(checkpoints, model, optimiser)
    start, next_save = history.step, 0.0
    recent: list[Metrics] = []
    with progress.bar("steps", steps) as advance:
        advance(start)
        for step in range(start + 1, steps + 1):
            if step - 1 == rewind_after and history.best:
                checkpoint.load_weights(model, history.best_weights)
                history.best, history.best_weights = None, {}
            model.train()
            optimiser.zero_grad()
            recent.append(gradients(step))
            _finite("loss", recent[-1]["train_loss"], step)
            _finite("gradient", nn.utils.clip_grad_norm_(model.parameters(), clip).item(), step)
            optimiser.step()

            is_cut_short = is_time_up()
            is_checkpoint = (
                is_cut_short or step == rewind_after or _is_due(step, steps, CHECKPOINTS)
            )
            if is_checkpoint or _is_due(step, steps, CURVE_POINTS):
                means = {name: fmean(metrics[name] for metrics in recent) for name in recent[0]}
                history.curve.append({"step": step, **means, "validation_loss": None})
                recent.clear()
            if is_checkpoint:
                model.eval()
                with torch.no_grad():
                    if (loss := validation_loss(step)) is not None:
                        history.curve[-1]["validation_loss"] = _finite("loss", loss, step)
                if step >= keep_from or is_cut_short:
                    _keep_if_best(model, history)
                if saves and (started := time.monotonic()) >= next_save:
                    checkpoint.save(checkpoints, model, optimiser, history)
                    if (took := time.monotonic() - started) > _SLOW_SAVE_SECONDS:
                        next_save = started + took / _SAVING_SHARE
            advance(1)
            if is_cut_short:
                break
    assert history.best is not None  # the last step is always a candidate
    checkpoint.load_weights(model, history.best_weights)
    model.eval()
    return FitResult(history.curve, history.best, resumed_from_step=start or None)


def _is_due(step: int, steps: int, times: int) -> bool:
    return step == steps or step % max(1, steps // times) == 0


def _keep_if_best(model: nn.Module, history: History) -> None:
    """With nothing to validate on, the latest checkpoint counts as the best."""
    latest = history.curve[-1]
    loss = latest["validation_loss"]
    lowest = history.best["validation_loss"] if history.best else None
    if loss is None or lowest is None or loss < lowest:
        history.best, history.best_weights = latest, checkpoint.weights_of(model)


def _finite(name: str, value: float, step: int) -> float:
    if not math.isfinite(value):
        raise DivergedError(
            f"Training diverged: the {name} is {value} at step {step}. "
            "Lower the learning_rate, for example to a tenth."
        )
    return value
