"""The length of a run, the lengths of summaries, and the device."""

import pytest

from sumsift.core.errors import InputError
from sumsift.models.decoding import Decode
from sumsift.models.pointer_generator.model import PointerGenerator
from sumsift.networks.device import choose_device


@pytest.mark.parametrize(("given", "steps"), [({}, 5000), ({"steps": 7}, 7), ({"epochs": 2}, 13)])
def test_epochs_count_passes_over_the_target(given, steps):
    assert PointerGenerator(**given).total_steps(target_pairs=100) == steps


def test_steps_and_epochs_exclude_each_other():
    with pytest.raises(ValueError, match="Remove one"):
        PointerGenerator(steps=1, epochs=1)


@pytest.mark.parametrize(
    ("given", "lengths"),
    [
        ({}, (10, 20)),
        ({"min_tokens": 0}, (0, 20)),
        ({"min_tokens": 30}, (30, 30)),
        ({"max_tokens": 5}, (5, 5)),
    ],
)
def test_a_default_length_gives_way_to_an_explicit_one(given, lengths):
    assert Decode(**given).lengths(default_min=10, default_max=20) == lengths


def test_contradictory_lengths_are_refused():
    with pytest.raises(ValueError, match="above max_tokens"):
        Decode(min_tokens=3, max_tokens=2)


def test_the_environment_names_the_device(monkeypatch):
    monkeypatch.setenv("SUMSIFT_DEVICE", "cpu:0")
    assert choose_device() == "cpu:0"


@pytest.mark.parametrize("name", ["abacus", "cuda:99", "meta"])
def test_a_device_that_is_not_here_is_refused(monkeypatch, name):
    monkeypatch.setenv("SUMSIFT_DEVICE", name)
    with pytest.raises(InputError, match=name):
        choose_device()
