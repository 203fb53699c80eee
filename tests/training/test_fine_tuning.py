import json
from dataclasses import replace

import pytest
import torch
from tiny_seq2seq import ARCHITECTURES, WORDS, make_pairs, make_tiny, write_pairs
from training_runs import curve, files, interrupted_after, job, save_untrained, toy_data, weights
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig

from sumsift.core.errors import InputError
from sumsift.models.seq2seq.folder import read_text_config
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.models.seq2seq.training import fine_tune


@pytest.fixture(scope="module", params=ARCHITECTURES)
def pretrained(request, tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), request.param, [WORDS])


@pytest.fixture
def data(tmp_path):
    return toy_data(tmp_path)


def train(folder, pretrained, data, seed=1, **changes):
    small = {"steps": 4, "learning_rate": 1e-3, "precision": "fp32"}
    settings = Seq2Seq(pretrained=str(pretrained), **small | changes)
    return fine_tune(settings, job(folder, data, seed))


def test_plain_transformers_loads_the_result_and_finds_the_same_loss(tmp_path, pretrained, data):
    stats = train(tmp_path, pretrained, data, prefix="owl ", source_tokens=12)
    model = AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "out")
    tokeniser = AutoTokenizer.from_pretrained(tmp_path / "out")
    forced = int(model.generation_config.forced_bos_token_id is not None)

    losses = []
    for document, summary in make_pairs(9, seed=1):
        pair = tokeniser(
            f"owl {document}", text_target=summary, truncation=True, return_tensors="pt"
        )
        each = torch.nn.functional.cross_entropy(
            model(**pair).logits[0], pair["labels"][0], reduction="none"
        )
        losses += each[forced:].tolist()
    assert stats.validation_loss == pytest.approx(sum(losses) / len(losses), rel=1e-5)
    assert stats.validation_loss < curve(tmp_path, "validation_loss")[1]

    config = model.generation_config
    assert (config.no_repeat_ngram_size, config.forced_eos_token_id) == (0, None)
    assert (config.early_stopping, config.max_new_tokens) == (False, forced + 13)
    for content in files(tmp_path).values():
        assert str(tmp_path.parent).encode() not in content


def test_resuming_gives_identical_bytes_with_dropout_on(tmp_path, pretrained, data):
    whole = train(tmp_path / "whole", pretrained, data, precision="auto")
    with interrupted_after(2):
        train(tmp_path / "parts", pretrained, data, precision="auto")
    resumed = train(tmp_path / "parts", pretrained, data, precision="auto")
    assert resumed == replace(whole, resumed_from_step=2)
    assert files(tmp_path / "parts") == files(tmp_path / "whole")


def test_dropout_and_precision_take_effect(tmp_path, pretrained, data):
    def first_loss(name, **changes):
        train(tmp_path / name, pretrained, data, steps=1, **changes)
        return curve(tmp_path / name, "train_loss")[1]

    exact = first_loss("exact", dropout=False)
    rounded = first_loss("rounded", dropout=False, precision="bf16")
    assert first_loss("dropped") != exact != rounded == pytest.approx(exact, rel=0.01)


def test_truncated_documents_are_counted(tmp_path, pretrained, data):
    stats = train(
        tmp_path, pretrained, data, steps=None, epochs=1, batch_size=24, source_tokens=13, prefix=""
    )
    tokeniser = AutoTokenizer.from_pretrained(pretrained)
    too_long = sum(len(tokeniser(document)["input_ids"]) > 13 for document, _ in make_pairs(48))
    assert 0 < too_long < 48
    assert (stats.steps, stats.pairs_seen, stats.truncated_documents) == (2, 48, too_long)


def test_accumulation_equals_a_larger_batch(tmp_path, pretrained, data):
    train(tmp_path / "large", pretrained, data, dropout=False, batch_size=6)
    train(tmp_path / "small", pretrained, data, dropout=False, batch_size=2, accumulation=3)
    torch.testing.assert_close(
        weights(tmp_path / "small"), weights(tmp_path / "large"), atol=2e-5, rtol=0
    )


def test_without_validation_pairs_the_last_weights_are_kept(tmp_path, pretrained, data):
    stats = train(tmp_path, pretrained, replace(data, validation=[]), steps=2)
    assert (stats.best_step, stats.validation_loss) == (2, None)


@pytest.mark.parametrize(
    ("keep", "pairs", "is_last"), [("auto", 9, True), ("auto", 500, False), ("best", 9, False)]
)
def test_few_validation_pairs_do_not_choose_the_weights(tmp_path, data, keep, pairs, is_last):
    bart = make_tiny(tmp_path / "bart", "bart", [WORDS])
    learnt = write_pairs(tmp_path / "learnt", [("ant", "cat")] * 8)
    other = write_pairs(tmp_path / "other", [("ant", "dog dog dog dog")] * pairs)
    data = replace(data, phases=[[learnt]], validation=[other])
    stats = train(tmp_path, bart, data, keep_weights=keep, learning_rate=0.01, batch_size=64)
    losses = curve(tmp_path, "validation_loss")
    assert losses[1] < losses[4]
    assert (stats.best_step == 4) == is_last


def test_the_default_prefix_and_rate_suit_the_model(tmp_path, pretrained, data):
    is_t5 = json.loads((pretrained / "config.json").read_text())["model_type"] == "t5"
    prefix, rate = ("summarize: ", 5e-4) if is_t5 else ("", 5e-5)
    Seq2Seq(pretrained=str(pretrained), steps=2, precision="fp32").train(job(tmp_path, data))
    train(tmp_path / "named", pretrained, data, steps=2, prefix=prefix, learning_rate=rate)
    assert files(tmp_path) == files(tmp_path / "named")
    assert Seq2Seq(pretrained=str(pretrained), prefix="").prefix_or_default() == ""


def test_a_saved_model_as_the_base_keeps_its_prefix(tmp_path, pretrained, data):
    save_untrained(Seq2Seq(pretrained=str(pretrained), prefix="owl "), data.target, tmp_path / "a")
    assert Seq2Seq(pretrained=str(tmp_path / "a")).prefix_or_default() == "owl "


def test_an_untrained_model_keeps_its_weights_and_its_own_lengths(tmp_path, data):
    original = make_tiny(tmp_path / "original", "bart", [WORDS])
    settings = Seq2Seq(pretrained=str(original))
    save_untrained(settings, data.target, out=tmp_path / "silent")
    assert read_text_config(tmp_path / "silent").max_tokens == 13  # the target's 6, and room

    config = GenerationConfig.from_pretrained(original)
    config.update(min_length=11, max_length=20)
    config.save_pretrained(original)
    save_untrained(settings, data.target, out=tmp_path / "out")
    config = GenerationConfig.from_pretrained(tmp_path / "out")
    assert (config.min_new_tokens, config.max_new_tokens) == (10, 19)  # less the start token
    assert files(tmp_path)["model.safetensors"] == (original / "model.safetensors").read_bytes()
    assert json.loads(files(tmp_path)["curve.json"]) == []


@pytest.mark.parametrize(("tokens", "message"), [(129, "reads at most 128"), (2, "Raise it")])
def test_an_impossible_source_length_is_refused(tmp_path, data, tokens, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, make_tiny(tmp_path / "tiny", "bart", [WORDS]), data, source_tokens=tokens)


def test_the_rate_warms_up_and_decays():
    settings = Seq2Seq(learning_rate=4, warmup_share=0.4)
    assert [settings.rate_at(step, 6) for step in range(1, 7)] == [2, 4, 4, 3, 2, 1]


def test_going_on_from_a_start_equals_fine_tuning_that_model(tmp_path, pretrained, data):
    train(tmp_path / "first", pretrained, data)
    start = tmp_path / "first" / "out"
    settings = Seq2Seq(pretrained=str(pretrained), steps=4, learning_rate=1e-3, precision="fp32")
    settings.train(job(tmp_path / "then", data, start=start))
    train(tmp_path / "plain", start, data)
    assert files(tmp_path / "then") == files(tmp_path / "plain") != files(tmp_path / "first")
