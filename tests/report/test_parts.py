import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_experiment import ROOT

from sumsift.experiment.load import load_experiment
from sumsift.report.curves import Axis, Training, panel_groups
from sumsift.report.examples import by_faithfulness, by_words, examples
from sumsift.report.results import Results
from sumsift.report.support import WordSupport

DOCUMENT = "The bridge opened on Monday. The mayor cut the ribbon."
TRUE, INVENTED = "The bridge opened on Monday.", "Two workers died there."


def marked(spans):
    return [(span.text, span.mark) for span in spans if span.mark]


def test_the_rough_check_marks_only_what_the_document_lacks():
    spans = by_words(f"{TRUE} {INVENTED}\nthe MAYORS cut it. ...", DOCUMENT, WordSupport())
    assert marked(spans) == [(INVENTED, "unsupported")]


def test_words_that_the_references_usually_add_are_not_marked():
    habit = "Routine follow-up is advised."
    support = WordSupport.of(pl.DataFrame({"document": [DOCUMENT] * 5, "summary": habit}))
    assert marked(by_words(f"{habit} {INVENTED}", DOCUMENT, support)) == [(INVENTED, "unsupported")]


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


def test_the_weakest_sentence_is_found_through_line_breaks_and_emphasis():
    spans = by_faithfulness(f"- {TRUE}\n- Two **workers**\n  died there.", 0.1, INVENTED)
    assert marked(spans) == [("Two **workers**\n  died there.", "unsupported")]


@given(st.text(st.sampled_from("ab A.!\n\r\t。東<"), max_size=40))
def test_marking_loses_no_character(summary):
    assert "".join(span.text for span in by_words(summary, DOCUMENT, WordSupport())) == summary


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


def test_a_loss_that_would_flatten_the_others_gets_its_own_axis():
    trainings = {
        name: [Training([{"step": n, "train_loss": top / n} for n in (1, 2, 3)], 3)]
        for name, top in {"a": 1, "b": 1.2, "wild": 30}.items()
    }
    [group] = panel_groups(trainings, dict.fromkeys(trainings, "tiny"))
    assert [group.axis_of(panel).high > 2 for panel in group.panels] == [False, False, True]


def test_examples_run_from_best_to_worst_with_the_chosen_seed():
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
    results = Results(experiment, means, pl.DataFrame(), documents, records, best_seeds=seeds)
    found = examples(results).documents
    assert [each.margin for each in found] == pytest.approx([0.4, 0.2, 0, -0.2, -0.4])
    assert (found[0].place, found[0].id, found[2].place) == ("best", "1", "median")
    assert [each.spans[0].text for each in found[0].summaries] == ["a", "1 1", "2 1"]
