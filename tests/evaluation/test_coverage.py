import pytest
from tiny_bert import pairs, save_tiny_bert
from transformers import BertModel

from sumsift.evaluation.metrics.coverage import Coverage


@pytest.fixture
def metric(tmp_path):
    return Coverage(tokeniser=save_tiny_bert(BertModel, tmp_path))


def test_every_order_is_counted_in_subwords_without_special_tokens(metric):
    [scores] = metric.score(pairs(("z abc d", "abc x"))).to_dicts()
    assert [scores[f"coverage_{n}"] for n in range(1, 5)] == [3 / 4, 2 / 3, 1 / 2, 0]


def test_an_order_longer_than_the_summary_scores_zero_as_in_the_reward(metric):
    assert metric.score(pairs(("a b", "a b")))["coverage_3"].to_list() == [0]


def test_the_document_is_read_beyond_the_models_limit(metric):
    assert metric.score(pairs(("z " * 5000 + "abcdef", "abcdef"))).row(0) == (1,) * 6


def test_rows_without_text_are_null_and_keep_their_place(metric):
    rows = pairs(("a", ""), (None, "a"), ("a", "a"), ("a", None), ("a", " \n"))
    assert metric.score(rows)["coverage_1"].to_list() == [None, None, 1, None, None]


def test_no_rows(metric):
    scores = metric.score(pairs())
    assert (scores.height, scores.columns) == (0, metric.columns())


def test_a_summary_without_a_word_is_null_and_tags_are_not_counted(metric):
    rows = pairs(("a b.", "."), ("a b.", "<t> . </t>"), ("...", "a"), ("a b.", "<t> a b </t>"))
    assert metric.score(rows)["coverage_1"].to_list() == [None, None, None, 1]
