import polars as pl
import pytest

from sumsift import Metric
from sumsift.reranking import Rerank, agreement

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
    chosen = Rerank().choose(["", "", ""], [CANDIDATES, japanese, ["", ""]])
    assert chosen == ["The cat sat down.", "東京で雨が降った", ""]


def test_a_metric_decides_among_the_shortlist():
    def choose(**settings):
        return Rerank(metric=Mentions(word="dog"), **settings).choose(["a"], [CANDIDATES])

    assert choose(shortlist=5) == ["a dog ran off"]
    assert choose(shortlist=2) == choose(shortlist=5, weight=0.01) == ["The cat sat down."]


def test_the_models_own_summary_is_scored_however_little_the_others_agree():
    candidates = ["a dog ran off", *CANDIDATES[2:]]
    assert Rerank(shortlist=1).choose(["a"], [candidates]) == ["The cat sat down."]
    rerank = Rerank(metric=Mentions(word="dog"), shortlist=1)
    assert rerank.choose(["a"], [candidates]) == ["a dog ran off"]


def test_a_higher_weight_on_recall_takes_a_fuller_summary():
    candidates = ["rain today", "rain today", "rain today in Oslo and then snow", "snow in Oslo"]
    assert Rerank().choose([""], [candidates]) == [candidates[0]]
    assert Rerank(recall_weight=2).choose([""], [candidates]) == [candidates[2]]
