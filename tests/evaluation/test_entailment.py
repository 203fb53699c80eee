import pytest
from polars.testing import assert_frame_equal
from tiny_bert import MAX_TOKENS, NLI_LABELS, one_by_one, pairs, save_tiny_bert
from transformers import BertForSequenceClassification

from sumsift.core.errors import InputError
from sumsift.evaluation.metrics.entailment import Entailment

ROWS = pairs(("a cat sat", "cat"), ("the dog ran far away from home", "dogs run"), ("x", "y"))


@pytest.fixture
def model(tmp_path):
    return save_tiny_bert(BertForSequenceClassification, tmp_path)


def test_the_label_is_read_from_the_config(tmp_path):
    def with_entailment_at(place):
        labels = ["neutral", "contradiction"]
        labels.insert(place, "ENTAILMENT")
        model = save_tiny_bert(BertForSequenceClassification, tmp_path / str(place), labels)
        return Entailment(model=model).score(ROWS).row(0)

    # The weights are the same, so the three places share all the probability and one verdict.
    verdicts = sorted(map(with_entailment_at, range(len(NLI_LABELS))))
    assert sum(chance for chance, _ in verdicts) == pytest.approx(1)
    assert [entailed for _, entailed in verdicts] == [0, 0, 1]


def test_a_classifier_of_something_else_is_refused(tmp_path):
    model = save_tiny_bert(BertForSequenceClassification, tmp_path, ["happy", "sad"])
    with pytest.raises(InputError, match="has the labels happy, sad"):
        Entailment(model=model).score(ROWS)


@pytest.mark.parametrize("max_tokens", [24, 512])
def test_only_the_document_is_truncated(model, max_tokens):
    summary = "s" * 18
    kept = "d" * (min(max_tokens, MAX_TOKENS) - len(summary) - 3)
    rows = pairs(
        (kept + " x" * 500, summary),
        (kept, summary),
        (kept[:-1], summary),
        (kept + " x" * 500, summary[:-1] + "t"),
    )
    metric = Entailment(model=model, max_tokens=max_tokens)
    long, cut, cut_further, other_ending = metric.score(rows)["entailment"]
    assert long == pytest.approx(cut, rel=1e-4)
    assert long != pytest.approx(cut_further, rel=1e-3)
    assert long != pytest.approx(other_ending, rel=1e-3)


def test_what_cannot_be_judged_is_null(model):
    rows = pairs(("a", "s " * MAX_TOKENS), ("a", "."), ("a", "b"), (None, "b"))
    scores = Entailment(model=model).score(rows)
    assert [column.is_null().to_list() for column in scores] == [[True, True, False, True]] * 2


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_score_does_not_depend_on_the_other_rows(model, precision):
    metric = Entailment(model=model, precision=precision)
    assert_frame_equal(metric.score(ROWS), one_by_one(metric, ROWS), abs_tol=1e-5)


def test_no_rows(model):
    scores = Entailment(model=model).score(pairs())
    assert (scores.height, scores.columns) == (0, ["entailment", "entailed"])
