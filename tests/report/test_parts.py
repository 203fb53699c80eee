import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_experiment import ROOT

from sumsift.experiment.load import load_experiment
from sumsift.report.curves import Axis, Training, panel_groups
from sumsift.report.examples import by_faithfulness, by_word_pairs, examples
from sumsift.report.results import Results

DOCUMENT = "The bridge opened on Monday. The mayor cut the ribbon."
TRUE, INVENTED = "The bridge opened on Monday.", "Two workers died there."


def marked(spans):
    return [(span.text, span.mark) for span in spans if span.mark]


def test_word_pairs_mark_only_what_the_document_lacks():
    spans = by_word_pairs(f"{TRUE} {INVENTED}\nthe MAYOR cut it. ...", DOCUMENT)
    assert marked(spans) == [(INVENTED, "unsupported")]


@pytest.mark.parametrize(
    ("summary", "support", "least", "expected"),
    [
        (f"{TRUE} {INVENTED}", 0.4, INVENTED, "unsupported"),
        (f"{TRUE} {INVENTED}", 0.6, INVENTED, "weakest"),
        (INVENTED, 0.4, INVENTED, "unsupported"),
        (TRUE, 0.9, TRUE, None),
        (TRUE, None, None, None),
        (INVENTED, 0.1, "workers died", "unsupported"),
        (f"Nobody says: {INVENTED} {INVENTED}", 0.4, INVENTED, "unsupported"),
    ],
)
def test_stored_support_marks_no_more_than_it_proves(summary, support, least, expected):
    spans = by_faithfulness(summary, support, least)
    assert marked(spans) == ([(least, expected)] if expected else [])
    assert "".join(span.text for span in spans) == summary


@given(st.text(st.sampled_from("ab A.!\n\r\t。東<"), max_size=40))
def test_marking_loses_no_character(summary):
    assert "".join(span.text for span in by_word_pairs(summary, DOCUMENT)) == summary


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


def test_examples_run_from_best_to_worst_with_the_chosen_seed():
    experiment = load_experiment(ROOT / "experiments" / "demo.yaml")
    gains = [0.0, 0.4, -0.4, 0.1, -0.1, 0.3, -0.3, 0.2, -0.2]
    runs = {("target_only", 1): [0] * 9, ("target+top", 1): [0] * 9, ("target+top", 2): gains}
    documents = pl.DataFrame(
        {"system": system, "seed": seed, "prediction": f"{seed} {row}", "rouge1_f": 0.5 + gain}
        for (system, seed), own in runs.items()
        for row, gain in enumerate(own)
    )

    def read(rows):
        return pl.DataFrame(
            {"row": n, "id": str(n), "document": "a", "summary": "a"} for n in sorted(rows)
        )

    seeds = {"target+top": 2, "target_only": 1}
    means = pl.DataFrame({"system": list(seeds), "metric": "rouge1_f", "mean": 0.5})
    results = Results(experiment, means, pl.DataFrame(), documents, best_seeds=seeds)
    found = examples(results, read).documents
    assert [each.margin for each in found] == pytest.approx([0.4, 0.2, 0, -0.2, -0.4])
    assert (found[0].place, found[0].id, found[2].place) == ("best", "1", "median")
    assert [each.spans[0].text for each in found[0].summaries] == ["a", "1 1", "2 1"]
