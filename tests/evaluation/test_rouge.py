import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.tokenizers import DefaultTokenizer

from sumsift.evaluation.metrics.rouge import Rouge
from sumsift.text.rouge import AnyScriptTokeniser


def scores(summary, prediction, references=None):
    row = {"summary": summary, "prediction": prediction, "references": references}
    return Rouge().score(pl.DataFrame([row])).row(0, named=True)


@given(st.text(st.characters(codec="ascii")) | st.just("Running dogs_ate 3,000 ponies' hay"))
def test_ascii_is_tokenised_as_rouge_score_does(text):
    assert AnyScriptTokeniser().tokenize(text) == DefaultTokenizer(use_stemmer=True).tokenize(text)


def test_precision_recall_and_f_with_stemming():
    found = scores("The cats sat down", "the cat")
    assert [found[f"rouge1_{part}"] for part in "prf"] == pytest.approx([1, 1 / 2, 2 / 3])


def test_lsum_compares_sentences_in_any_order():
    found = scores("Dogs bark loudly. Cats purr softly.", "Cats purr softly. Dogs bark loudly.")
    assert (found["rougeL_f"], found["rougeLsum_f"]) == (0.5, 1)


def test_other_scripts_count():
    assert scores("東京で会議", "東京で会議")["rouge2_f"] == 1
    assert scores("東京 2020", "大阪 2020")["rouge1_f"] == pytest.approx(1 / 2)


def test_the_best_reference_counts_and_none_is_undefined():
    assert scores("no", "a cat", ["a dog", "a cat"])["rouge1_f"] == 1
    assert scores("a cat", "")["rouge1_f"] == 0
    assert scores("…", "a cat")["rouge1_f"] is None


@pytest.mark.parametrize("form", ["<t> {} </t> <t> {} </t>", "{}<n>{}", "<S>{}</S><S>{}</S>"])
def test_sentence_tags_end_sentences_and_are_no_words(form):
    reference = form.format("dogs bark", "cats purr")
    assert scores(reference, form.format("prices", "rose"))["rouge1_f"] == 0
    found = scores(reference, form.format("cats purr", "dogs bark"))
    assert (found["rouge1_f"], found["rougeL_f"], found["rougeLsum_f"]) == (1, 0.5, 1)
    assert scores(form.format("", ""), "dogs")["rouge1_f"] is None


def test_other_text_in_angle_brackets_stays():
    assert scores("List<T> of <5 items", "list t of 5 items")["rouge1_f"] == 1
