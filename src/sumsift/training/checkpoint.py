"""The whole state of a run in one safetensors file, which is replaced atomically."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

FILE = "checkpoint.safetensors"

Point = dict[str, Any]  # the step, each metric's mean since the point before, the validation loss


@dataclass
class History:
    curve: list[Point] = field(default_factory=list)
    best: Point | None = None
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return int(self.curve[-1]["step"]) if self.curve else 0


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """Copies, which training leaves alone."""
    return {name: tensor.to("cpu", copy=True) for name, tensor in _distinct(model).items()}


def load_weights(model: nn.Module, weights: dict[str, Tensor]) -> None:
    for name, tensor in _distinct(model).items():
        tensor.copy_(weights[name])


def _distinct(model: nn.Module) -> dict[str, Tensor]:
    """Without frozen weights. Tied ones come once: T5 has four names for its largest matrix."""
    named = {
        id(tensor): (name, tensor)
        for name, tensor in model.state_dict(keep_vars=True).items()
        if tensor.requires_grad or not isinstance(tensor, nn.Parameter)
    }
    return {name: tensor.detach() for name, tensor in named.values()}


def save(folder: Path, model: nn.Module, optimiser: Optimizer, history: History) -> None:
    groups = {"model": _distinct(model), "best": history.best_weights}
    groups |= {str(index): state for index, state in optimiser.state_dict()["state"].items()}
    tensors = {
        f"{group}/{name}": tensor.cpu()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    partial = folder / f"{FILE}.partial"
    save_file(tensors, partial, {"history": json.dumps([history.curve, history.best])})
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    partial.replace(folder / FILE)


def discard_unless(folder: Path, precision: str) -> None:
    """Drop a checkpoint of another precision, so that no model is a mix of two."""
    note = folder / "precision"
    if note.exists() and note.read_text(encoding="utf-8") not in ("", precision):
        (folder / FILE).unlink(missing_ok=True)
    note.write_text(precision, encoding="utf-8")


def restore(folder: Path, model: nn.Module, optimiser: Optimizer) -> History:
    """Put model and optimiser as they were at the last checkpoint, if there is one."""
    if not (folder / FILE).exists():
        return History()
    groups: dict[str, dict[str, Tensor]] = {}
    with safe_open(folder / FILE, "pt") as file:
        curve, best = json.loads(file.metadata()["history"])
        for key in file.offset_keys():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = file.get_tensor(key).clone()  # off the file's map
    load_weights(model, groups.pop("model"))
    history = History(curve, best, groups.pop("best", {}))
    state = {int(index): members for index, members in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return history
