"""The whole state of a run in one safetensors file, which is replaced atomically."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

FILE = "checkpoint.safetensors"


class Point(TypedDict):
    step: int
    train_loss: float  # the mean since the point before
    validation_loss: float | None


@dataclass
class History:
    curve: list[Point] = field(default_factory=list)
    best: Point | None = None
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return self.curve[-1]["step"] if self.curve else 0


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """Copies, which training leaves alone and which share no memory even if weights are tied."""
    return {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}


def save(folder: Path, model: nn.Module, optimiser: Optimizer, history: History) -> None:
    groups = {"model": weights_of(model), "best": history.best_weights}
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
    model.load_state_dict(groups.pop("model"))
    history = History(curve, best, groups.pop("best", {}))
    state = {int(index): members for index, members in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return history
