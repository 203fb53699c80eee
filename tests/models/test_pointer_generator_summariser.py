"""A tiny model that really learns, then its decoding and its files."""

import json
import random
from dataclasses import replace

import pytest
import torch

from sumsift.core.errors import InputError
from sumsift.models import decoding
from sumsift.models.decoding import Decode
from sumsift.models.pointer_generator.network import PointerNetwork
from sumsift.models.pointer_generator.summariser import (
    CONFIG,
    VOCABULARY,
    WEIGHTS,
    Config,
    PointerGeneratorSummariser,
)
from sumsift.models.pointer_generator.vocabulary import Vocabulary, training_batch

FILLER = ["the", "day", "was", "long", "and", "wet"]


class Spaces:
    def split(self, texts):
        return [text.split() for text in texts]

    def join(self, tokens):
        return " ".join(tokens)


def pairs(count, rng):
    """Of several names, all unknown, the summary tells the one that won. It must write "wins"."""
    for _ in range(count):
        winner, *others = (f"name{rng.getrandbits(32)}" for _ in range(3))
        parts = [f"winner {winner}", *others, *rng.choices(FILLER, k=rng.randint(1, 8))]
        rng.shuffle(parts)
        yield " ".join(parts), f"{winner} wins"


def trained_for(steps):
    vocabulary = Vocabulary([*FILLER, "winner", "wins"])
    config = Config(
        embedding=16, hidden=16, source_tokens=20, prefix="", min_tokens=1, max_tokens=8
    )
    network = PointerNetwork(len(vocabulary), config.embedding, config.hidden)
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    rng = random.Random(0)
    for step in range(steps):
        tokens = [(document.split(), summary.split()) for document, summary in pairs(16, rng)]
        source, gold = training_batch(tokens, vocabulary, 8, "cpu")
        optimiser.zero_grad()
        network.loss(source, gold, 1.0 if step >= 0.8 * steps else None).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
    return PointerGeneratorSummariser(network.eval(), vocabulary, config, Spaces(), "cpu")


@pytest.fixture(scope="module")
def model():
    return trained_for(200)


@pytest.fixture(scope="module")
def unsure_model():
    """Its hypotheses compete and end at different times. Doubles keep rounding out of ties."""
    model = trained_for(3)
    model.network.double()
    return model


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path)
    return tmp_path


DOCUMENTS, SUMMARIES = map(list, zip(*pairs(40, random.Random(1)), strict=True))


@pytest.mark.parametrize("beams", [1, 4])
@pytest.mark.slow
def test_it_learns_to_copy_words_that_it_never_saw(model, beams):
    assert model.summarise(DOCUMENTS, Decode(beams=beams)) == SUMMARIES


@pytest.mark.parametrize(
    "decode",
    [Decode(), Decode(beams=1), Decode(no_repeat_ngram=2), Decode(beams=30, no_repeat_ngram=1)],
)
def test_batched_decoding_equals_one_at_a_time(unsure_model, decode, monkeypatch):
    monkeypatch.setattr(decoding, "WINDOW", 25)
    documents = ["", "wet", *DOCUMENTS]
    alone = [unsure_model.summarise([document], decode)[0] for document in documents]
    assert unsure_model.summarise(documents, decode) == alone
    assert len(set(alone)) > 1


def test_documents_that_end_early_leave_the_rest_of_their_batch_alone(unsure_model):
    # Without repeats each document runs out of words in its own time.
    decode = Decode(min_tokens=30, no_repeat_ngram=1)
    documents = ["x y z", "", "x", "p q r s t"]
    together = unsure_model.summarise(documents, decode)
    assert [len(summary.split()) for summary in together] == [11, 8, 9, 13]
    assert together == [unsure_model.summarise([document], decode)[0] for document in documents]


@pytest.mark.parametrize(("fewest", "most"), [(1, 1), (5, 5), (4, 7), (12, 14)])
def test_lengths_hold_against_the_models_will(model, fewest, most):
    written = model.summarise(DOCUMENTS, Decode(min_tokens=fewest, max_tokens=most))
    assert all(fewest <= len(summary.split()) <= most for summary in written)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_no_ngram_repeats(model, n):
    def repeats(decode):
        for words in map(str.split, model.summarise(DOCUMENTS, decode)):
            assert len(words) >= 10
            ngrams = [tuple(words[i : i + n]) for i in range(len(words) - n + 1)]
            yield len(set(ngrams)) < len(ngrams)

    assert any(repeats(Decode(min_tokens=10)))
    assert not any(repeats(Decode(min_tokens=10, no_repeat_ngram=n)))


def test_it_reads_the_prefix_and_no_further_than_source_tokens(model):
    cut = replace(model, config=replace(model.config, source_tokens=4))
    assert cut.summarise(["the winner ada was winner bo"], Decode()) == ["ada wins"]
    assert "bo" not in cut.summarise(["the day was ada winner bo"], Decode())[0]
    prefixed = replace(model, config=replace(model.config, prefix="winner "))
    assert prefixed.summarise(["ada was bo and cy"], Decode()) == ["ada wins"]


def test_documents_longer_than_it_reads_are_counted(model):
    room = model.config.source_tokens - len(model.config.prefix.split())
    assert model.input_stats(["a " * room, "a " * (room + 1), ""])["truncated_documents"] == 1


def test_no_documents_give_no_summaries(model):
    assert model.summarise([], Decode()) == []


def test_a_loaded_model_is_the_saved_one(model, folder):
    loaded = PointerGeneratorSummariser.load(folder, Spaces(), "cpu")
    assert loaded.config == model.config
    torch.testing.assert_close(
        loaded.network.state_dict(), model.network.state_dict(), rtol=0, atol=0
    )
    assert loaded.summarise(DOCUMENTS, Decode()) == SUMMARIES


@pytest.mark.parametrize("name", [CONFIG, VOCABULARY, WEIGHTS])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"no readable {name}"):
        PointerGeneratorSummariser.load(folder, Spaces(), "cpu")


@pytest.mark.parametrize("name", [CONFIG, VOCABULARY, WEIGHTS])
@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda _: b"{}", lambda _: b'["a"]'])
def test_a_damaged_file_is_refused(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        PointerGeneratorSummariser.load(folder, Spaces(), "cpu")


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / CONFIG).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        PointerGeneratorSummariser.load(folder, Spaces(), "cpu")


def test_a_right_summary_may_be_shorter_than_most_of_the_targets(model):
    stored = replace(model, config=replace(model.config, min_tokens=6))
    assert stored.summarise(DOCUMENTS, Decode()) == SUMMARIES


def test_the_length_penalty_favours_longer_summaries(model):
    short, long = (
        model.summarise(DOCUMENTS, Decode(min_tokens=4, length_penalty=p)) for p in (0, 4)
    )
    assert len(" ".join(short).split()) < len(" ".join(long).split())
