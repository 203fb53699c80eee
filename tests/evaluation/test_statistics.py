import numpy as np
import pytest
from scipy import stats

from sumsift.evaluation.statistics import difference, differences, holm, means


def simulated(rng, seeds, seed_noise, shift=0.0, documents=100, systems=9):
    """Scores with a document's difficulty, a seed's luck, a system's taste and plain noise."""
    difficulty = rng.normal(0.3, 0.1, documents)
    return {
        str(system): {
            "score": difficulty
            + (shift if system == 1 else 0)
            + rng.normal(0, seed_noise, (seeds, 1))
            + rng.normal(0, 0.03, documents)
            + rng.normal(0, 0.05, (seeds, documents))
        }
        for system in range(systems)
    }


def verdicts(scores):
    return differences(scores, list(scores), "0", "score")["verdict"].to_list()


@pytest.mark.parametrize(("seeds", "seed_noise"), [(3, 0.002), (3, 0.02), (5, 0.02), (1, 0)])
def test_systems_that_do_not_differ_seldom_get_any_verdict(seeds, seed_noise):
    rng = np.random.default_rng(0)
    found = [set(verdicts(simulated(rng, seeds, seed_noise))) for _ in range(600)]
    assert np.mean([each != {"no difference found"} for each in found]) <= 0.06


@pytest.mark.parametrize(("shift", "verdict"), [(0.06, "helps"), (-0.06, "harms")])
def test_a_real_difference_is_found(shift, verdict):
    rng = np.random.default_rng(0)
    found = [verdicts(simulated(rng, 3, 0.005, shift))[0] for _ in range(50)]
    assert found.count(verdict) >= 45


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
