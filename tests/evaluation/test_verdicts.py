import numpy as np
import polars as pl
import pytest

from sumsift.evaluation.statistics import difference
from sumsift.evaluation.verdicts import compare


def simulated(rng, noises, gains=(), seeds=3, documents=100, taste=0.03):
    """Scores with a document's difficulty, a seed's luck, a system's taste and plain noise."""
    difficulty = rng.normal(0.3, 0.1, documents)
    return {
        str(system): difficulty
        + dict(enumerate(gains, 1)).get(system, 0)
        + rng.normal(0, noise, (seeds, 1))
        + rng.normal(0, taste, documents)
        + rng.normal(0, 0.05, (seeds, documents))
        for system, noise in enumerate(noises)
    }


def verdicts(scores, **options):
    columns = {name: {"score": own} for name, own in scores.items()}
    return compare(columns, [(name, "0") for name in list(scores)[1:]], "score", **options)


@pytest.mark.parametrize(
    ("noises", "seeds"),
    [
        ([0.02] * 9, 3),
        ([0.002] * 5 + [0.04] * 4, 3),
        ([0.04] + [0.002] * 4, 3),
        ([0.002, 0.04], 5),
        ([0] * 5, 1),
    ],
)
@pytest.mark.slow
def test_systems_that_do_not_differ_seldom_get_any_verdict(noises, seeds):
    rng, runs = np.random.default_rng(0), 300
    tables = (verdicts(simulated(rng, noises, seeds=seeds), margin=1) for _ in range(runs))
    share = np.mean([(table["verdict"] != "no difference found").any() for table in tables])
    assert share <= 0.05 + 2 * (0.05 * 0.95 / runs) ** 0.5


def test_three_seeds_and_nine_systems_find_a_gain_of_five_deviations():
    rng = np.random.default_rng(0)
    tables = [verdicts(simulated(rng, [0.02] * 9, [0.1, -0.1]), margin=1) for _ in range(60)]
    for row, expected in enumerate(["helps", "harms"]):
        assert np.mean([table["verdict"][row] == expected for table in tables]) > 0.6


def test_one_wild_system_does_not_hide_a_clear_gain():
    scores = simulated(np.random.default_rng(0), [0.002, 0.002, 0.5], [0.1])
    assert verdicts(scores)["verdict"][0] == "helps"


def test_a_verdict_agrees_with_its_interval_and_its_p_value():
    rng = np.random.default_rng(0)
    draws = (simulated(rng, rng.uniform(0, 0.03, 6), rng.normal(0, 0.06, 5)) for _ in range(40))
    rows = pl.concat(map(verdicts, draws))
    assert rows["verdict"].n_unique() == 3
    assert ((rows["verdict"] == "helps") == (rows["verdict_low"] > 0)).all()
    assert ((rows["verdict"] == "harms") == (rows["verdict_high"] < 0)).all()
    assert ((rows["verdict"] == "no difference found") == (rows["p_holm"] >= 0.05)).all()


def test_too_little_evidence_is_told_from_no_difference_that_matters():
    rng = np.random.default_rng(0)
    few = verdicts(simulated(rng, [0.02] * 2)).row(0, named=True)
    many = verdicts(simulated(rng, [0.001] * 2, seeds=10, documents=3000)).row(0, named=True)
    assert (few["finding"], many["finding"]) == (
        "too little evidence",
        "no difference that matters",
    )
    assert few["verdict"] == many["verdict"] == "no difference found"


def test_built_in_baselines_take_no_share_of_the_error():
    scores = simulated(np.random.default_rng(0), [0] * 4, seeds=1)
    found = verdicts(scores, uncorrected=[("2", "0"), ("3", "0")]).row(0, named=True)
    alone = difference(scores["1"], scores["0"])
    assert (found["verdict_low"], found["p_holm"]) == pytest.approx((alone.low, alone.p), rel=1e-4)
    assert verdicts(scores)["verdict_low"][0] < alone.low


def test_seeds_that_share_a_model_cancel_its_luck():
    rng = np.random.default_rng(0)
    scores = simulated(rng, [0.1])
    scores["1"] = scores["0"] + rng.normal(0.02, 0.01, scores["0"].shape)
    assert verdicts(scores)["verdict"][0] == "no difference found"
    assert verdicts(scores, paired=[("1", "0")])["verdict"][0] == "helps"


def test_scores_without_any_noise_get_a_finding():
    same = np.full((3, 10), 0.5)
    found = verdicts({"0": same, "1": same, "2": same + 0.25})
    assert found["finding"].to_list() == ["no difference that matters", "helps"]
