import numpy as np

from sumsift.evaluation.choice import choose


def test_only_a_clear_lead_displaces_the_preferred_candidate():
    rng = np.random.default_rng(0)
    trials = [rng.normal(0.4, 0.1, (2, 1, 30)) for _ in range(300)]
    lucky = np.mean([choose({0: plain, 1: same}, [0]) for plain, same in trials])
    earned = np.mean([choose({0: plain, 1: same + 0.1}, [0]) for plain, same in trials])
    assert 0.05 < lucky < 0.15
    assert earned > 0.95


def test_without_a_preference_the_best_mean_wins_and_then_the_earliest():
    noisy = np.array([[0.9, 0.2, np.nan]])
    scores = {"undefined": noisy * np.nan, "low": np.full((1, 3), 0.5), "a": noisy, "b": noisy}
    assert choose(scores) == choose(scores, ["absent"]) == "a"
    assert choose(scores, ["absent", "low", "a"]) == "low"
