"""Choosing how much of a ranking to train on."""

import polars as pl
import pytest
from small_experiment import build_all, write_experiment

from sumsift.report.results import Recommendation
from sumsift.storage.store import Store
from sumsift.tasks.outputs.export import export
from sumsift.tasks.outputs.records import record_of
from sumsift.tasks.outputs.results import gather

SWEPT = {"selections.top.n": [30, 10]}


def test_the_size_that_is_best_on_validation_becomes_the_system(built, home):
    graph, artifacts = build_all(write_experiment(built, SWEPT))

    def validation(size):
        names = [f"evaluate/with+top/n-{size}/seed-{seed}/validation/rouge" for seed in (1, 2)]
        return sum(artifacts[name].stats["means"]["rouge1_f"] for name in names) / 2

    results = gather(graph, artifacts)
    results.write(built / "out")
    best, curve = max([0, 10, 30], key=validation), pl.read_csv(built / "out" / "sizes.csv")
    assert curve["n"].to_list() == [0, 10, 30]
    assert curve["mean"].to_list() == pytest.approx([*map(validation, [0, 10, 30])])
    assert curve.filter("chosen")["n"].item() == best
    adopted, trained = artifacts["adopt/with+top/seed-2"], f"train/with+top/n-{best}/seed-2"
    assert adopted.manifest.digest == artifacts[trained].manifest.digest

    assert not artifacts["train/with+top/n-0/seed-1"].built_now  # it is the target alone
    assert not [name for name in graph.stages if "/n-" in name and "/test" in name]
    pairs = pl.read_parquet(built / "out" / results.recommendations[0].file)
    assert pairs.height == artifacts[trained].stats["pairs"]
    assert set(pairs["split"]) == {"train"}
    assert "The best chosen" in (built / "out/why/top/n-10.txt").read_text()

    record = record_of(graph.runs["with+top"][0], graph, artifacts)
    assert (record.parameters["chosen_n"], record.metrics["pairs"]) == (best, pairs.height)
    assert [point["step"] for point in record.curve if "validation_by_n" in point] == [0, 10, 30]
    export(graph.experiment, "with+top", built / "model", Store(home))
    assert f"from {best} pairs of `top`" in (built / "model" / "README.md").read_text()


def test_a_pool_that_harms_is_left_out(built):
    changes = {"selections.top.take": "bottom", "systems.with+top.train_on": "top"}
    results = gather(*build_all(write_experiment(built, SWEPT | changes)))
    assert results.recommendations[0].in_words().startswith("Add nothing from 'top'")
    assert results.differences.filter(system="with+top", metric="rouge1_f")["difference"][0] == 0


@pytest.mark.parametrize(("n", "low", "said"), [(5, -0.1, "within the noise"), (9, 0.1, "largest")])
def test_a_recommendation_states_its_doubts(n, low, said):
    gains = [{"n": size, "mean": 0.5, "difference": 0.2, "low": low} for size in (5, 9)]
    words = Recommendation(
        "s", "top", n, "rouge1_f", [{"n": 0, "mean": 0.3}, *gains], []
    ).in_words()
    assert f"Add {n} pairs from 'top'. On validation they raise ROUGE-1 F by 0.200." in words
    assert [doubt for doubt in ("within the noise", "largest") if doubt in words] == [said]
