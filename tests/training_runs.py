"""Starting, interrupting and comparing training runs."""

import json
from contextlib import contextmanager

import pytest
from safetensors.torch import load_file
from tiny_seq2seq import make_pairs, write_pairs

from sumsift.core import progress
from sumsift.training.data import TrainingData, TrainingJob


class InterruptedRunError(Exception):
    pass


def toy_data(folder, pairs=48):
    train = write_pairs(folder / "train.parquet", make_pairs(pairs))
    validation = write_pairs(folder / "validation.parquet", make_pairs(9, seed=1))
    return TrainingData(phases=[[train]], target=[train], validation=[validation])


def job(folder, data, seed=1, start=None, device="cpu"):
    """A job that works in `folder`."""
    (folder / "out").mkdir(parents=True, exist_ok=True)
    return TrainingJob(data, seed, folder / "out", folder / "kept", device, start)


def save_untrained(settings, target, out):
    settings.train(TrainingJob(TrainingData([], target, []), 0, out, out, "cpu"))


@contextmanager
def watching_steps(watch):
    """Call `watch` with the number of steps done, whenever a run reports progress."""

    @contextmanager
    def display(unit, total):
        done = 0

        def advance(more):
            nonlocal done
            done += more
            watch(done)

        yield advance

    with progress.shown_by(display):
        yield


@contextmanager
def interrupted_after(step):
    def watch(done):
        if done == step:
            raise InterruptedRunError

    with watching_steps(watch), pytest.raises(InterruptedRunError):
        yield


def files(folder):
    return {file.name: file.read_bytes() for file in (folder / "out").iterdir()}


def curve(folder, name):
    """The metric's values by step, where it has one."""
    points = json.loads((folder / "out" / "curve.json").read_text())
    return {point["step"]: point[name] for point in points if point[name] is not None}


def weights(folder):
    # BART's key biases cancel in the softmax: their gradient is rounding noise, scaled up by Adam.
    saved = load_file(folder / "out" / "model.safetensors")
    return {name: tensor for name, tensor in saved.items() if not name.endswith("k_proj.bias")}
