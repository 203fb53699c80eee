import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_experiment import ROOT

from sumsift.experiment.load import load_experiment
from sumsift.report.curves import Axis, Training, panel_groups
from sumsift.report.examples import examples, marked
from sumsift.report.results import Results

TRUE, INVENTED = "The bridge opened on Monday.", "Two workers died there."


def doubted(spans):
    return [span.text for span in spans if span.is_doubted]


@pytest.mark.parametrize(
    ("summary", "support", "least", "is_marked"),
    [
        (f"{TRUE} {INVENTED}", 0.4, INVENTED, True),
        (f"{TRUE} {INVENTED}", 0.6, INVENTED, False),
        (INVENTED, 0.4, INVENTED, True),
        (TRUE, 0.9, TRUE, False),
        (TRUE, None, None, False),
        (INVENTED, 0.1, "workers died", True),
        (f"Nobody says: {INVENTED} {INVENTED}", 0.4, INVENTED, True),
    ],
)
def test_stored_support_marks_no_more_than_it_proves(summary, support, least, is_marked):
    spans = marked(summary, support, least)
    assert doubted(spans) == ([least] if is_marked else [])
    assert "".join(span.text for span in spans) == summary


def test_the_weakest_sentence_is_found_through_line_breaks_and_emphasis():
    spans = marked(f"- {TRUE}\n- Two **workers**\n  died there.", 0.1, INVENTED)
    assert doubted(spans) == ["Two **workers**\n  died there."]


@given(st.text(st.sampled_from("ab A.!\n\r\t。東<"), max_size=40))
def test_marking_loses_no_character(summary):
    assert "".join(span.text for span in marked(summary, 0, "a.")) == summary


@given(st.lists(st.floats(-1e6, 1e6) | st.none(), max_size=4))
def test_an_axis_holds_its_values_and_has_a_few_distinct_labels(values):
    axis = Axis.around(values)
    assert all(0 < axis.across(value) < 100 for value in values if value is not None)
    ticks = axis.ticks(5)
    assert 1 <= len(set(ticks.values())) == len(ticks) <= 5
    for value, label in ticks.items():
        assert axis.across(float(label.replace(",", ""))) == pytest.approx(
            axis.across(value), abs=0.2
        )


def test_long_curves_are_thinned_and_scst_shows_its_reward():
    losses = [{"step": step, "train_loss": 1 / step} for step in range(1, 10_001)]
    rewards = [{"step": 1, "train_loss": 0.0, "sample_reward": 0.3, "baseline_reward": 0.2}]
    trainings = {"tuned": [Training(losses, 10_000)], "faithful": [Training(rewards, 1)]}
    loss, reward = panel_groups(trainings, dict.fromkeys(trainings, "bart"))
    [line] = loss.panels[0].faint
    assert (line[0][0], line[-1][0], len(line)) == (1, 10_000, 51)
    assert reward.shows_reward
    assert reward.panels[0].kept == [(1, 0.3)]


def test_a_single_validation_loss_is_no_curve():
    curve = [{"step": 1, "train_loss": 2}, {"step": 2, "train_loss": 1, "validation_loss": 1}]
    [group] = panel_groups({"plain": [Training(curve, 2)]}, {"plain": "model"})
    assert (group.draws("faint"), group.draws("strong")) == (True, False)


def test_a_loss_that_would_flatten_the_others_gets_its_own_axis():
    trainings = {
        name: [Training([{"step": n, "train_loss": top / n} for n in (1, 2, 3)], 3)]
        for name, top in {"a": 1, "b": 1.2, "wild": 30}.items()
    }
    [group] = panel_groups(trainings, dict.fromkeys(trainings, "tiny"))
    assert [group.axis_of(panel).high > 2 for panel in group.panels] == [False, False, True]


def test_examples_run_from_high_to_low_with_the_chosen_system_and_seed():
    experiment = load_experiment(ROOT / "experiments" / "demo.yaml")
    gains = [0.0, 0.4, -0.4, 0.1, -0.1, 0.3, -0.3, 0.2, -0.2]
    runs = {("target_only", 1): [0] * 9, ("target+top", 1): [0] * 9, ("target+top", 2): gains}
    documents = pl.DataFrame(
        {"system": system, "seed": seed, "prediction": f"{seed} {row}", "rouge1_f": 0.5 + gain}
        for (system, seed), own in runs.items()
        for row, gain in enumerate(own)
    )

    records = pl.DataFrame({"id": list("012345678"), "document": "a", "summary": "a"})
    seeds = {"target+top": 2, "target_only": 1}
    means = pl.DataFrame({"system": list(seeds), "metric": "rouge1_f", "mean": 0.5})
    validation = {name: np.full((1, 3), seed) for name, seed in seeds.items()}
    differences = pl.DataFrame()
    results = Results(
        experiment, means, differences, documents, records, best_seeds=seeds, validation=validation
    )
    found = examples(results).documents
    assert [each.margin for each in found] == pytest.approx([0.4, 0.2, 0, -0.2, -0.4])
    assert (found[0].place, found[0].id, found[2].place) == ("highest", "1", "median")
    assert [each.spans[0].text for each in found[0].summaries] == ["a", "2 1", "1 1"]
