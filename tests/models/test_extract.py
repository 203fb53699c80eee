import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_seq2seq import WORDS, write_pairs
from training_runs import job

from sumsift.models.decoding import Decode
from sumsift.models.extract.model import Extract, Extractor, SummaryLength
from sumsift.models.extract.selector import Selector
from sumsift.text.alignment import Alignment, terms
from sumsift.text.sentences import quotations
from sumsift.training.data import TrainingData


def report(rng, findings=1, lines=12):
    """A document whose findings lie anywhere, and a summary that shortens them."""
    filler = [f"The {' '.join(rng.sample(WORDS.split(), 4))} came." for _ in range(lines)]
    sums = [f"{rng.randint(2, 99)}.{n}" for n in range(findings)]
    found = [f"Revenue rose to {amount} million this year." for amount in sums]
    for sentence in found:
        filler.insert(rng.randrange(len(filler)), sentence)
    summary = "\n".join(f"year revenue rose to {amount} million." for amount in sums)
    return " ".join(filler), summary, found


def trained(folder, pairs, **settings):
    shard = write_pairs(folder / "pairs.parquet", pairs)
    work = job(folder, TrainingData([[shard]], [shard], []))
    Extract(**settings).train(work)
    return Extract(**settings).load(work.out, "cpu")


@pytest.mark.parametrize("findings", [1, 3])
def test_it_quotes_what_the_references_rest_on_at_their_length(tmp_path, findings):
    rng = random.Random(0)
    model = trained(tmp_path, [report(rng, findings)[:2] for _ in range(30)])
    document, _, found = report(rng, findings, lines=2000)
    [summary] = model.summarise([document], Decode())
    assert summary.splitlines() == sorted(found, key=document.index)


def test_words_sets_the_length_and_the_folder_holds_no_word(tmp_path):
    rng = random.Random(0)
    model = trained(tmp_path, [report(rng)[:2] for _ in range(30)], words=25)
    assert len(model.summarise([report(rng)[0]], Decode())[0].splitlines()) == 4
    [file] = (tmp_path / "out").iterdir()
    assert not [word for word in ("revenu", "million", "mole") if word in file.read_text()]


def test_it_learns_japanese(tmp_path):
    rng = random.Random(0)
    filler = ["天気は晴れだった。", "会議は午後に開かれた。", "駅は混んでいた。", "猫が庭にいた。"]

    def pair(city):
        lines = rng.sample([*filler, f"{city}で地震が発生した。"], 5)
        return "".join(lines), f"{city}で地震が発生"

    model = trained(tmp_path, [pair(city) for city in ["東京", "大阪", "京都", "福岡"] * 5])
    assert model.summarise([pair("札幌")[0]], Decode()) == ["札幌で地震が発生した。"]


def test_a_quotation_from_a_dialogue_names_its_speaker():
    dialogue = "Doctor: Hello. Any pain?\nPatient: No. My wife has it."
    assert quotations(dialogue)[1::2] == ["Doctor: Any pain?", "Patient: My wife has it."]
    assert quotations("Note: it rained. We left.") == ["Note: it rained.", "We left."]


def test_a_statement_is_aligned_by_its_rare_words():
    document = ["Sales were good.", "Sales were 4.2 million.", "Margin was 12%.", "We were glad."]
    alignment = Alignment(list(map(terms, document)))
    assert sorted(alignment.evidence(terms("sales 4.2 million; margin 12%"))) == [1, 2]
    assert alignment.evidence(terms("dividend declared")) == []


@given(st.text("ab 東。.:\n1", max_size=200))
def test_it_writes_nothing_but_whole_sentences_of_the_document(document):
    [summary] = Extractor(Selector({}), SummaryLength(5, 0)).summarise([document], Decode())
    assert set(summary.splitlines()) <= set(quotations(document))
    assert bool(summary) == any(map(terms, quotations(document)))
