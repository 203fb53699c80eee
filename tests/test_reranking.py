import json
from typing import ClassVar
from unittest.mock import Mock

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_bert import save_tiny_bert
from transformers import BertForSequenceClassification

from sumsift import Metric
from sumsift.core.errors import InputError
from sumsift.core.settings import checked
from sumsift.evaluation.metrics import inference
from sumsift.evaluation.metrics.faithfulness import Faithfulness
from sumsift.inference.reranking import RerankSettings, agreement, stored_reranking

CANDIDATES = ["the cat sat", "a dog ran off", "The cat sat down.", "the cat sat down", "cat"]


class Mentions(Metric):
    word: str

    def columns(self):
        return ["mentions"]

    def score(self, rows):
        return rows.select(mentions=pl.col("prediction").str.contains(self.word).cast(pl.Float64))


def test_agreement_is_the_mean_overlap_of_words_and_word_pairs():
    assert agreement(["a b", "a b", "a c"]) == [
        ("a b", pytest.approx((1 + 1 + 0.25) / 3)),
        ("a c", pytest.approx((0.25 + 0.25 + 1) / 3)),
    ]


def test_the_candidate_that_the_others_agree_with_wins_in_any_script():
    japanese = ["大阪は晴れ", "東京で雨が降った", "東京で雨が降る", "東京で雨が降った。"]
    chosen = RerankSettings(metric=None).choose(["", "", ""], [CANDIDATES, japanese, ["", ""]])
    assert chosen == ["The cat sat down.", "東京で雨が降った", ""]


def test_a_metric_decides_among_the_shortlist():
    def choose(**settings):
        return RerankSettings(metric=Mentions(word="dog"), **settings).choose(["a"], [CANDIDATES])

    assert choose(shortlist=5) == ["a dog ran off"]
    assert choose(shortlist=2) == choose(shortlist=5, weight=0.01) == ["The cat sat down."]


def test_the_models_own_summary_is_scored_however_little_the_others_agree():
    candidates = ["a dog ran off", *CANDIDATES[2:]]
    assert RerankSettings(metric=None, shortlist=1).choose(["a"], [candidates]) == [
        "The cat sat down."
    ]
    rerank = RerankSettings(metric=Mentions(word="dog"), shortlist=1)
    assert rerank.choose(["a"], [candidates]) == ["a dog ran off"]


def test_a_higher_weight_on_recall_takes_a_fuller_summary():
    candidates = ["rain today", "rain today", "rain today in Oslo and then snow", "snow in Oslo"]
    assert RerankSettings(metric=None).choose([""], [candidates]) == [candidates[0]]
    assert RerankSettings(metric=None, recall_weight=2).choose([""], [candidates]) == [
        candidates[2]
    ]


class Listed(Metric):
    """A document holds the values of its candidates, whose first word is their number."""

    asked: ClassVar[list[str]] = []

    def columns(self):
        return ["listed"]

    def score(self, rows):
        self.asked.extend(rows["prediction"])
        values = [json.loads(values)[int(text.split()[0])] for values, text in rows.rows()]
        return pl.DataFrame({"listed": pl.Series(values, dtype=pl.Float64)})


def test_a_candidate_that_is_good_enough_ends_the_search():
    candidates, values = ["0 a b c", "1 a b", "2 a", "3 x"], "[0.8, 0.9, 0.2, 1]"
    assert RerankSettings(metric=Listed(), weight=9).choose([values], [candidates]) == ["3 x"]
    Listed.asked.clear()
    rerank = RerankSettings(metric=Listed(), weight=9, enough=0.7)
    assert rerank.choose([values], [candidates]) == Listed.asked == ["1 a b"]


def test_the_metrics_model_is_loaded_once_for_all_rounds(tmp_path, monkeypatch):
    model = save_tiny_bert(BertForSequenceClassification, tmp_path)
    monkeypatch.setattr(inference, "load_model", load := Mock(wraps=inference.load_model))
    rerank = RerankSettings(metric={"kind": "faithfulness", "model": model}, weight=99, enough=1)
    for calls in (1, 2):
        rerank.choose(["a b c"], [["a", "a b", "b c", "c"]])
        assert load.call_count == calls


CANDIDATE = st.tuples(st.lists(st.sampled_from("abc")), st.none() | st.floats(-1, 1))


@given(
    st.lists(st.lists(CANDIDATE, min_size=1, max_size=9), min_size=1, max_size=3),
    st.floats(-1, 1),
    st.floats(0, 5),
)
def test_leaving_out_what_cannot_win_changes_no_choice(documents, enough, weight):
    texts = [[f"{n} {' '.join(words)}" for n, (words, _) in enumerate(own)] for own in documents]
    values = [[value for _, value in own] for own in documents]
    capped = [[None if it is None else min(it, enough) for it in own] for own in values]
    every = RerankSettings(metric=Listed(), weight=weight, shortlist=8)
    lazy = every.model_copy(update={"enough": enough})
    assert lazy.choose(list(map(json.dumps, values)), texts) == every.choose(
        list(map(json.dumps, capped)), texts
    )


def tuning(rerank):
    return rerank.shortlist, rerank.weight, rerank.enough


def test_faithfulness_is_the_default_and_only_it_gets_the_settings_tuned_for_it():
    default = RerankSettings(candidates=4)
    assert (default.metric, tuning(default)) == (Faithfulness(), (8, 1.5, 0.7))
    assert RerankSettings(candidates=4, metric="faithfulness") == default
    assert tuning(RerankSettings(enough=None, weight=3)) == (8, 3, None)
    assert tuning(RerankSettings(metric="pll")) == (4, 1, None)


def test_the_english_judge_is_asked_only_about_english_documents(monkeypatch):
    monkeypatch.setattr(Faithfulness, "columns", Mentions.columns)
    monkeypatch.setattr(Faithfulness, "score", lambda _, rows: Mentions(word="dog").score(rows))
    documents, candidates = ["明日は東京で雨が降ります。", "A dog ran off."], [CANDIDATES] * 2
    assert RerankSettings().choose(documents, candidates) == ["The cat sat down.", "a dog ran off"]
    own = RerankSettings(metric={"kind": "faithfulness", "model": "multilingual"})
    assert own.choose(documents, candidates) == ["a dog ran off"] * 2


@pytest.mark.parametrize("given", [{}, {"metric": None}, {"metric": "pll", "enough": -2}])
def test_stored_settings_come_back_whole(given):
    rerank = RerankSettings(**given)
    assert stored_reranking(rerank.model_dump(mode="json")) == rerank


@pytest.mark.parametrize(("formula", "second"), [("calibrated", "its-own"), ("mean", None)])
def test_an_export_of_the_last_release_keeps_its_settings(formula, second, caplog):
    metric = {"kind": "faithfulness", "formula": formula, "second_model": second}
    rerank = stored_reranking({"candidates": 16, "metric": metric, "weight": 1, "shortlist": 4})
    assert (rerank.metric.second_model, tuning(rerank)) == (second, (4, 1, None))
    assert ("`formula` is ignored" in caplog.text) == (formula == "mean")


def test_stored_settings_without_a_metric_mean_agreement_alone():
    assert stored_reranking({"candidates": 8}).metric is None


def test_a_wrong_metric_is_named_as_the_mistake():
    with pytest.raises(InputError, match="metric: unknown metric 'faithful'"):
        checked(RerankSettings, {"metric": "faithful"})
