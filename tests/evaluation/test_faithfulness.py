import subprocess
import sys

import pytest
from polars.testing import assert_frame_equal
from tiny_bert import one_by_one, pairs, save_tiny_bert
from transformers import BertForSequenceClassification

from sumsift.evaluation.metric import SUPPORTED, metric_of
from sumsift.evaluation.metrics.faithfulness import Faithfulness

STORY = "The bridge opened on Monday. It cost four million pounds. The mayor cut the ribbon."
REPORT = "A 6 mm stone lies in the left ureter. There is no free fluid."
VISIT = (
    "The minister arrived in Leeds on Monday after a long delay. "
    "Lessons were cancelled in York after a fire at the school."
)
SISTERS = "Mia is a nurse. She lives in Rome. Eva is a pilot. She lives in Oslo."
FILLER = " ".join(f"The council met on day {day} of the year." for day in range(3000))
JUDGE = {"kind": "classifier", "model": "mine", "template": "{document} {claim}"}
CASES = {
    "copied": (STORY, "The bridge opened on Monday."),
    "paraphrased": (STORY, "A ribbon was cut."),
    "wrong number": (STORY, "It cost nine million pounds."),
    "invented": (STORY, "The bridge opened on Monday. Two workers died. The mayor cut the ribbon."),
    "far end": (f"{FILLER} {STORY}", "The mayor cut the ribbon."),
    "absent": (FILLER, "The mayor cut the ribbon."),
    "fused": (VISIT, "The minister arrived in Leeds after a fire at the school."),
    "shortened": (VISIT, "The minister arrived in Leeds on Monday."),
    "other unit": (REPORT, "A 6 cm stone lies in the left ureter."),
    "dropped no": (REPORT, "There is free fluid."),
    "term": (REPORT, "Left ureteral stone."),
    "true pronoun": (SISTERS, "Mia is a nurse. She lives in Rome."),
    "false pronoun": (SISTERS, "Mia is a nurse. She lives in Oslo."),
    "prose": (STORY, "The bridge opened on Monday. The mayor cut the ribbon."),
    "list": (
        STORY,
        "## Summary\n1. The bridge opened\non **Monday**.\n2. The mayor cut the ribbon",
    ),
}
SHARES = "Diluted earnings per share were $3.15, including a $0.04 charge for restructuring."
TABLE = "Office\tOpened\tClosed\nOslo\t300\t207\nLima\t311\t214\nPorto\t366\t242"
# A document, a claim, its true figure and a false one.
FIGURES = {
    "amount": ("The gym cost $1,750,000.", "The gym cost {}.", "$1.75 million", "$17.5 million"),
    "date": ("She left on 2023-11-14.", "She left on {}.", "14 November 2023", "4 November 2023"),
    "time": ("The alarm rang at 21:05.", "The alarm rang at {}.", "9:05 pm", "9:05 am"),
    "another thing's": (SHARES, "Earnings per share {}.", "$3.15", "$0.04"),
    "the change": (
        "Earnings per share rose $0.11 to $1.64.",
        "Earnings per share were {}.",
        "$1.64",
        "$0.11",
    ),
    "another column's": (TABLE, "The Porto office closed {}.", "242", "366"),
    "another row's": (TABLE, "Lima opened {}.", "311", "300"),
}
CASES |= {
    (name, label): (document, claim.format(figure))
    for name, (document, claim, *figures) in FIGURES.items()
    for label, figure in zip(("true", "false"), figures, strict=True)
}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scored():
    scores = Faithfulness(evidence_words=40).score(pairs(*CASES.values()))
    return dict(zip(CASES, scores.to_dicts(), strict=True))


@pytest.fixture
def tiny(tmp_path):
    model = save_tiny_bert(BertForSequenceClassification, tmp_path)
    return Faithfulness(model=model, evidence_words=8)


def test_evidence_counts_wherever_it_stands(scored):
    assert scored["copied"]["faithfulness"] > 0.8
    assert scored["far end"]["faithfulness"] > 0.8
    assert scored["absent"]["faithfulness"] < 0.1


def test_the_least_supported_sentence_is_the_invented_one(scored):
    assert scored["invented"]["least_supported"] == "Two workers died."
    assert scored["invented"]["faithfulness"] < SUPPORTED  # two true sentences do not hide it


@pytest.mark.parametrize("case", ["other unit", "dropped no", "wrong number", "false pronoun"])
def test_a_copy_with_one_false_fact_is_unsupported(scored, case):
    assert scored[case]["faithfulness"] < SUPPORTED


@pytest.mark.parametrize("case", ["paraphrased", "term", "true pronoun"])
def test_a_true_summary_in_other_words_is_supported(scored, case):
    assert scored[case]["faithfulness"] > SUPPORTED


def test_two_sentences_joined_into_a_false_one_score_below_a_shortened_one(scored):
    assert scored["fused"]["faithfulness"] + 0.1 < scored["shortened"]["faithfulness"]


def test_a_pronoun_means_the_one_before_it(scored):
    assert scored["false pronoun"]["least_supported"] == "She lives in Oslo."


def test_a_list_scores_as_its_sentences_do(scored):
    assert scored["list"]["faithfulness"] == pytest.approx(scored["prose"]["faithfulness"])


def test_the_entailment_part_gives_nothing_for_copying(scored):
    assert scored["paraphrased"]["faithfulness_entailment"] > 0.9
    assert scored["wrong number"]["faithfulness_entailment"] < 0.1


@pytest.mark.parametrize("case", FIGURES)
def test_only_the_figure_that_the_document_gives_for_it_is_supported(scored, case):
    assert scored[case, "true"]["faithfulness"] > SUPPORTED > scored[case, "false"]["faithfulness"]


def test_the_least_supported_sentence_keeps_its_own_notation(scored):
    assert scored["amount", "true"]["least_supported"] == "The gym cost $1.75 million."


def test_a_stored_formula_opens(caplog):
    assert metric_of({"kind": "faithfulness", "formula": "calibrated"}) == Faithfulness()
    assert not caplog.text
    assert metric_of({"kind": "faithfulness", "formula": "mean"}) == Faithfulness()
    assert "`formula` is ignored" in caplog.text


def test_a_second_model_is_asked_only_when_named_and_never_beside_a_judge():
    assert Faithfulness().second_model is None
    with pytest.raises(ValueError, match="does not go with `judge`"):
        Faithfulness(judge=JUDGE, second_model="mine")


def test_entailment_is_the_mean_of_both_models(tiny, tmp_path):
    other = save_tiny_bert(BertForSequenceClassification, tmp_path / "b", ("other", "entailment"))
    first, second, both = (
        Faithfulness(**given).score(pairs(("a b c", "a b")))["faithfulness_entailment"][0]
        for given in (
            {"model": tiny.model},
            {"model": other},
            {"model": tiny.model, "second_model": other},
        )
    )
    assert first != both == pytest.approx((first + second) / 2)


def test_copying_earns_nothing_from_a_model_that_knows_no_contradiction(tmp_path):
    model = save_tiny_bert(BertForSequenceClassification, tmp_path, ("other", "entailment"))
    [scores] = Faithfulness(model=model).score(pairs(("a b c", "a b c"))).to_dicts()
    assert scores["faithfulness"] == pytest.approx(scores["faithfulness_entailment"])


def test_a_summary_far_longer_than_the_models_limit_is_scored(tiny):
    assert 0 < tiny.score(pairs(("a b c", "a b c " * 100)))["faithfulness"][0] < 1


def test_what_cannot_be_judged_is_null(tiny):
    rows = pairs(
        ("a", ""), ("a", "?!"), ("a", "a"), ("...", "a"), (None, "a"), ("a", "a\n" + "b" * 40)
    )
    expected = [True, True, False, True, True, True]
    assert [column.is_null().to_list() for column in tiny.score(rows)] == [expected] * 3


def test_a_score_does_not_depend_on_the_other_rows(tiny):
    rows = pairs(("A cat sat. It slept.", "A cat slept. It ran."), ("x", "y"))
    assert_frame_equal(tiny.score(rows), one_by_one(tiny, rows), abs_tol=1e-5)


def test_no_rows(tiny):
    scores = tiny.score(pairs())
    assert (scores.height, scores.columns) == (0, [*tiny.columns(), "least_supported"])


def test_naming_a_metric_does_not_import_torch():
    code = (
        "import sys; from sumsift.evaluation.metric import Metric\n"
        "for name in ['completeness', 'coverage', 'entailment', 'faithfulness', 'feqa', 'pll']:\n"
        "    Metric.model_validate(name)\n"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
