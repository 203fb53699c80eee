import numpy as np
import pytest
from tiny_seq2seq import write_pairs

from sumsift.training.data import summary_lengths


def lengths(file, counts, limit=None):
    target = write_pairs(file, [("document", "a" * count) for count in counts])
    return summary_lengths([target], lambda texts: texts, limit)


@pytest.mark.parametrize("pairs", [10, 30, 300])
def test_the_default_length_cuts_hardly_any_new_summary(tmp_path, pairs):
    rng = np.random.default_rng(0)

    def draw(count):
        return np.ceil(rng.lognormal(3, 0.4, count)).astype(int)

    limits = [lengths(tmp_path / "target", draw(pairs)).max_tokens for _ in range(40)]
    assert (draw((1000, 1)) > limits).mean() < 0.01


def test_one_huge_summary_does_not_set_the_length_and_the_users_limit_does(tmp_path):
    counts = [10] * 200 + [5000]
    assert lengths(tmp_path / "target", counts).max_tokens == 19
    assert lengths(tmp_path / "target", counts, limit=7).max_tokens == 7
