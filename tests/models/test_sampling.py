import pytest
import torch

from sumsift.networks.sampling import top


@pytest.mark.parametrize("size", [50, 64 * 40, 64 * 40 + 63, 32_128])
def test_top_gives_what_topk_gives(size):
    logits = torch.randn(6, size, generator=torch.Generator().manual_seed(size))
    logits[0, :20] += 10  # all in one block
    logits[1, -20:] += 10  # after the last whole block
    for ours, expected in zip(top(logits, 20), logits.topk(20), strict=True):
        assert torch.equal(ours, expected)
