import pytest
import torch

from sumsift.training.dropout import FastDropout


def dropped(seed, layer):
    values = torch.ones(301, 333, requires_grad=True)
    with FastDropout([seed]):
        first, second = layer(values), layer(values)
    first.sum().backward()
    return first.detach(), second.detach(), values.grad


def test_it_drops_its_share_and_keeps_the_mean():
    first, second, gradient = dropped(1, torch.nn.Dropout(0.1))
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.002)
    assert first.mean() == pytest.approx(1, abs=0.005)
    assert gradient.equal(first)


def test_the_seed_alone_decides_the_masks():
    layer = torch.nn.Dropout(0.5)
    assert dropped(1, layer)[0].equal(dropped(1, layer)[0])
    assert not dropped(1, layer)[0].equal(dropped(2, layer)[0])
    assert dropped(1, layer.eval())[0].all()
