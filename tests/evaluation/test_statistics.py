import numpy as np
import pytest
from scipy import stats

from sumsift.evaluation.statistics import difference, holm, means


def test_one_seed_gives_the_paired_t_test():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 1, 30))
    expected, found = stats.ttest_rel(ours[0], theirs[0]), difference(ours, theirs)
    assert (found.p, found.low, found.high) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


def test_noise_between_seeds_alone_gives_welchs_test():
    ours, theirs = np.array([0.3, 0.5, 0.45]), np.array([0.1, 0.2, 0.12, 0.3])
    found = difference(ours[:, None] * np.ones(9), theirs[:, None] * np.ones(9))
    assert found.p == pytest.approx(stats.ttest_ind(ours, theirs, equal_var=False).pvalue)


def test_holm_steps_down_and_never_reorders():
    adjusted = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.9})
    assert adjusted == pytest.approx({"a": 0.04, "c": 0.09, "b": 0.09, "d": 0.9})


def test_an_undefined_score_is_counted_and_is_never_zero():
    scores = np.array([[0.5, np.nan, 0.7]])
    [row] = means({"system": {"score": scores}}).to_dicts()
    assert (row["mean"], row["undefined"]) == (pytest.approx(0.6), 1)
    assert difference(scores, np.zeros((1, 3))).documents == 2
