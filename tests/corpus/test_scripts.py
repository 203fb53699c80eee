"""Words, sentences, ROUGE and selection in scripts other than English's."""

import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sumsift
from sumsift.text.rouge import rouge_f
from sumsift.text.scripts import all_spaced, spaced
from sumsift.text.sentences import sentences
from sumsift.text.words import WordTokeniser

# Two sentences on the weather, one on a match, and a word of the first.
TEXTS = {
    "japanese": ("明日は東京で雨です。", "3日は強い風と雨です。", "選手が試合に勝った。", "東京"),
    "chinese": ("明天北京有大雨。", "上海的天气也有大雨。", "球队赢得比赛。", "北京"),
    "thai": ("พรุ่งนี้ฝนตกหนักทำให้น้ำท่วม", "วันนี้อากาศเย็นและฝนตกหนัก", "ทีมฟุตบอลชนะการแข่งขัน", "ฝน"),
    "hindi": ("कल दिल्ली में बारिश होगी।", "आज भी बारिश होगी।", "टीम ने मैच जीता।", "दिल्ली"),
    "russian": ("Завтра на ул. Ленина дождь.", "Сегодня тоже дождь.", "Клуб выиграл.", "ленина"),
    "spanish": ("¿Lloverá mañana en Córdoba?", "Él dice que lloverá.", "Ganó un club.", "córdoba"),
}  # fmt: skip


@pytest.fixture(params=TEXTS)
def texts(request):
    return TEXTS[request.param]


def test_words_are_found_and_join_into_the_text_again(texts):
    first, _, _, word = texts
    [tokens] = WordTokeniser().split([first])
    assert word in tokens
    assert WordTokeniser().join(tokens) == first.lower()


def test_sentences(texts):
    gap = "" if texts[0].endswith("。") else " "
    assert sentences(gap.join(texts[:3])) == list(texts[:3])


def test_a_quotation_stays_in_its_sentence():
    assert sentences("「行く。待て」と言った。次だ。") == ["「行く。待て」と言った。", "次だ。"]


def test_rouge_counts_shared_words(texts):
    first, alike, other, _ = texts
    assert 1 == rouge_f(first, first, "rougeLsum") > rouge_f(first, alike) > rouge_f(alike, other)


@pytest.mark.parametrize("scorer", ["pair", "kl"])
@pytest.mark.slow
def test_selection_finds_the_same_subject(save, texts, scorer):
    first, alike, other, _ = texts

    def corpus(name, *documents):  # with fewer rows, the halves of `pair`'s cross-fitting differ
        rows = [
            {"document": f"{text} {n}", "summary": text} for text in documents for n in range(60)
        ]
        return save(f"{name}.jsonl", rows)

    chosen = sumsift.select(corpus("pool", other, alike), corpus("target", first), 1, scorer=scorer)
    assert chosen["summary"].to_list() == [alike]


def test_english_that_quotes_a_name_is_left_alone():
    text = "The University of Tokyo, which its students call 東大, opened a library in May."
    assert spaced(text) == text


@given(st.lists(st.none() | st.text("aaaaaaaaaaaa é’東京ー雨ฝน𠮷", max_size=60), max_size=5))
def test_the_quick_test_of_lengths_misses_no_text(texts):
    expected = [text and spaced(text) for text in texts]
    assert all_spaced(pl.Series(texts, dtype=pl.String)).to_list() == expected


@pytest.mark.slow
def test_selecting_english_loads_no_library_for_other_scripts_or_formats(save):
    rows = [{"document": f"“Bridge” {n} is closed.", "summary": "Closed"} for n in range(20)]
    code = "import sys, sumsift; sumsift.select(*sys.argv[1:], 1); print(*sys.modules)"
    command = [sys.executable, "-c", code, save("pool.jsonl", rows), save("target.jsonl", rows)]
    assert not {"icu4py", "openpyxl"} & set(subprocess.check_output(command, text=True).split())
