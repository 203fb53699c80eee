from statistics import mean

import pytest
import torch
from tiny_bert import MAX_TOKENS, pairs, save_tiny_bert
from transformers import AutoTokenizer, BertForMaskedLM

from sumsift.evaluation.metrics.pll import Pll


@pytest.fixture
def model(tmp_path):
    return save_tiny_bert(BertForMaskedLM, tmp_path)


def pll(metric, *texts):
    return metric.score(pairs(*((None, text) for text in texts)))["pll"].to_list()


def test_bert_gives_the_published_value_and_prefers_fluent_text():
    hello, fluent, shuffled = pll(
        Pll(), "Hello world!", "She opened the door.", "door She the. opened"
    )
    assert hello == pytest.approx(-4.137, abs=5e-4)
    assert fluent > shuffled + 2


def test_it_equals_masking_one_token_at_a_time(model):
    tokeniser, bert = AutoTokenizer.from_pretrained(model), BertForMaskedLM.from_pretrained(model)
    ids = tokeniser.encode("a cat sat")
    found = []
    for at in range(1, len(ids) - 1):
        masked = torch.tensor([[*ids[:at], tokeniser.mask_token_id, *ids[at + 1 :]]])
        found.append(bert(masked).logits[0, at].log_softmax(-1)[ids[at]].item())
    assert pll(Pll(model=model), "a longer neighbour", "a cat sat")[1] == pytest.approx(mean(found))


def test_a_long_summary_is_read_whole_in_equal_parts(model):
    texts = [f"{letter} " * (MAX_TOKENS - 4) for letter in "abcde"]
    whole, *parts = pll(Pll(model=model), "".join(texts), *texts)
    assert whole == pytest.approx(mean(parts))


def test_the_name_of_a_special_token_is_ordinary_text(model):
    named, spaced = pll(Pll(model=model), "a [MASK]", "a [ mask ]")
    assert named == spaced


def test_a_summary_without_words_is_null(model):
    *empty, scored = pll(Pll(model=model), "", None, "\u200b", ".", "<n>", "a")
    assert empty == [None] * 5
    assert scored < 0


def test_no_rows(model):
    assert pll(Pll(model=model)) == []
