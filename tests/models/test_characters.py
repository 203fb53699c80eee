"""What T5's tokeniser loses is added to it, for the target's data alone."""

from dataclasses import replace

import pytest
import torch
from tiny_seq2seq import WORDS, make_pairs, make_tiny, write_pairs
from training_runs import job, toy_data
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from sumsift.models.decoding import Decode
from sumsift.models.seq2seq import folder
from sumsift.models.seq2seq.embeddings import add_lost_characters
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.networks.device import log_once
from sumsift.training.data import TrainingData

ODD = [
    ("ant bee < cat", "ant <cat"),
    ("dog eel fox ř", "dořg"),
    ("gnu hen ibis", "gnu\nhen\n\nibis"),
    ("koi lark ≤ mole", "≤ mole"),
]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), "t5", [WORDS])


def on(file, pairs):
    shard = write_pairs(file, pairs)
    return TrainingData([[shard]], [shard], [])


def size(run):
    return len(AutoTokenizer.from_pretrained(run / "out"))


def test_a_short_run_learns_to_write_them_also_from_a_start(tmp_path, tiny):
    model = Seq2Seq(pretrained=str(tiny), steps=1, batch_size=4, dropout=False, precision="fp32")
    model.train(job(tmp_path / "first", toy_data(tmp_path)))
    model = model.model_copy(update={"steps": 80, "learning_rate": 0.01})
    model.train(job(tmp_path, on(tmp_path / "odd", ODD), start=tmp_path / "first" / "out"))

    documents, summaries = map(list, zip(*ODD, strict=True))
    assert model.load(tmp_path / "out", "cpu").summarise(documents, Decode()) == summaries
    assert size(tmp_path) == size(tmp_path / "first") + 4
    plain = AutoTokenizer.from_pretrained(tmp_path / "out")
    for text in summaries:
        assert plain.decode(plain(text)["input_ids"], skip_special_tokens=True) == text


def test_a_pools_characters_and_a_documents_line_breaks_add_nothing(tmp_path, tiny):
    data = on(tmp_path / "target", [(f"{text}\nant", gist) for text, gist in make_pairs(8)])
    pool = write_pairs(tmp_path / "pool", [("東京 😀", "東京\n😀")] * 8)
    model = Seq2Seq(pretrained=str(tiny), steps=1, precision="fp32")
    model.train(job(tmp_path, replace(data, phases=[[pool]])))
    assert size(tmp_path) == len(AutoTokenizer.from_pretrained(tiny))


def test_what_the_model_knew_stays_as_it_was_with_an_untied_output_layer(tmp_path, tiny):
    model, subwords = folder.load(str(tiny))
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.flip(0))  # as in FLAN-T5
    subwords.tokeniser.add_tokens(["[own]"])
    model.shared.weight.data = torch.cat([model.shared.weight.data, torch.ones(1, 32)])
    model.lm_head.weight.data = torch.cat([model.lm_head.weight.data, torch.ones(1, 32)])
    ids = subwords.split(["ant [own] bee"])
    inputs = {"input_ids": torch.tensor(ids), "decoder_input_ids": torch.tensor(ids)}
    before = model(**inputs).logits

    extended = add_lost_characters(model, subwords, on(tmp_path / "odd", ODD).target)
    model.save_pretrained(tmp_path / "saved")
    after = AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "saved")(**inputs).logits
    assert extended.split(["ant [own] bee"]) == ids
    torch.testing.assert_close(after[..., :-4], before)


def test_a_tokeniser_that_cannot_be_extended_gets_a_warning(tmp_path, caplog):
    bart = make_tiny(tmp_path / "bart", "bart", [WORDS])  # its pairs of bytes are only these words'
    model, subwords = folder.load(str(bart))
    assert add_lost_characters(model, subwords, on(tmp_path / "odd", ODD).target) is subwords
    assert "lacks '\\n' '<'" in caplog.text


def test_summarising_names_the_characters_that_the_model_lacks(tmp_path, tiny, caplog):
    log_once.cache_clear()
    model = Seq2Seq(pretrained=str(tiny))
    model.train(job(tmp_path, replace(toy_data(tmp_path), phases=[])))
    model.load(tmp_path / "out", "cpu").summarise(["ant <bee"], Decode(beams=1))
    assert "neither read nor write '<'," in caplog.text
