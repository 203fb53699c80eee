"""A frozen encoder, LoRA on an encoder-decoder, the clock, and running out of memory."""

import time
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from tiny_seq2seq import ARCHITECTURES, WORDS, make_pairs, make_tiny
from training_runs import curve, files, interrupted_after, job, toy_data, watching_steps, weights

from sumsift import InputError
from sumsift.models.decoding import Decode
from sumsift.models.seq2seq import folder, network, summariser
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.networks import device
from sumsift.training import fine_tuning

SHORT = {"steps": 12, "batch_size": 4, "learning_rate": 0.01, "precision": "fp32"}


@pytest.fixture(scope="module", params=ARCHITECTURES)
def base(request, tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), request.param, [WORDS])


def settings(base, **changes):
    return Seq2Seq(pretrained=str(base), **SHORT | changes)


@pytest.mark.parametrize("lora", [True, False])
def test_a_frozen_encoder_reads_each_document_once_and_stays_as_it_was(
    base, tmp_path, monkeypatch, lora
):
    read, encode = [], network.Seq2SeqNetwork._encode

    def counted(self, sources):
        read.extend(map(tuple, sources) if self._kept is not None else [])
        return encode(self, sources)

    monkeypatch.setattr(network.Seq2SeqNetwork, "_encode", counted)
    settings(base, freeze="encoder", lora=lora).train(job(tmp_path, toy_data(tmp_path, 8)))
    assert len(read) == len(set(read)) == 8 + 9
    before, after = (load_file(it / "model.safetensors") for it in (base, tmp_path / "out"))
    assert before.keys() == after.keys()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed
    assert all("decoder." in name for name in changed)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_saved_model_is_the_adapted_one_and_a_stopped_run_ends_the_same(
    base, tmp_path, precision
):
    model, data = (
        settings(base, freeze="encoder", lora=True, precision=precision),
        toy_data(tmp_path),
    )
    stats = model.train(job(tmp_path / "whole", data))
    with interrupted_after(7):
        model.train(job(tmp_path / "stopped", data))
    model.train(job(tmp_path / "stopped", data))
    assert files(tmp_path / "stopped") == files(tmp_path / "whole")

    still = model.model_copy(update={"steps": 1, "learning_rate": 1e-12})
    again = still.train(job(tmp_path / "again", data, start=tmp_path / "whole/out"))
    assert again["validation_loss"] == pytest.approx(stats["validation_loss"], rel=0.01)


def test_training_ends_when_its_minutes_are_over_and_is_unchanged_when_in_time(
    base, tmp_path, monkeypatch
):
    data, now = toy_data(tmp_path), [0.0]
    settings(base).train(job(tmp_path / "free", data))
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    for name, minutes in {"ample": 20, "short": 5}.items():
        with watching_steps(lambda done: now.__setitem__(0, now[0] + 60 * bool(done))):
            stats = settings(base, minutes=minutes).train(job(tmp_path / name, data))
    assert files(tmp_path / "ample") == files(tmp_path / "free")
    assert (stats["steps"], stats["steps_left_out"]) == (6, 6)
    assert max(curve(tmp_path / "short", "train_loss")) == 6
    with pytest.raises(InputError, match="before its last phase"):
        settings(base, minutes=5).train(job(tmp_path, replace(data, phases=2 * data.phases)))


def test_when_memory_runs_out_the_same_updates_are_made_in_parts(base, tmp_path, monkeypatch):
    model, data = settings(base, dropout=False, steps=3), toy_data(tmp_path)
    model.train(job(tmp_path / "whole", data))
    real = fine_tuning.log_probabilities

    def small_memory(network, states, summaries):
        if len(summaries) > 1:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return real(network, states, summaries)

    monkeypatch.setattr(fine_tuning, "log_probabilities", small_memory)
    model.train(job(tmp_path / "parts", data))
    whole, parts = weights(tmp_path / "whole"), weights(tmp_path / "parts")
    torch.testing.assert_close(parts, whole, atol=2e-3, rtol=0)


def test_t5_is_trained_without_padding(base):
    model, _ = folder.load(str(base))
    is_packed = isinstance(network.fastest_network(model), network.PackingNetwork)
    assert is_packed == (model.config.model_type == "t5")


@pytest.mark.slow
def test_the_search_gives_what_generate_gives(base, tmp_path, monkeypatch):
    model = settings(base, steps=40)
    model.train(job(tmp_path, toy_data(tmp_path)))
    documents = [document for document, _ in make_pairs(20, seed=2)]
    decodings = [
        Decode(beams=beams, **rules)
        for beams in (1, 4)
        for rules in (
            {},
            {"end_penalty": 1.5},
            {"min_tokens": 5, "max_tokens": 7, "no_repeat_ngram": 2},
            {"length_penalty": 2, "max_tokens": 4},
        )
    ]
    monkeypatch.setattr(device, "_LARGE_LAYER", 1)
    loaded, searches, search = model.load(tmp_path / "out", "cpu"), [], summariser.search
    monkeypatch.setattr(summariser, "search", lambda *a, **k: searches.append(1) or search(*a, **k))
    ours = [loaded.summarise(documents, decode) for decode in decodings]
    assert len(searches) == len(decodings)
    assert len("".join(ours[1])) > len("".join(ours[0]))
    monkeypatch.setattr(summariser, "can_search", lambda config: False)
    plain = model.load(tmp_path / "out", "cpu")
    assert ours == [plain.summarise(documents, decode) for decode in decodings]
