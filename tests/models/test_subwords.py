"""Text reaches a model, and comes back, as it was written. A huge text is read only in part."""

import random

import pytest
from tiny_causal import make_causal
from tiny_seq2seq import ARCHITECTURES, WORDS, make_tiny, write_pairs
from training_runs import job
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from sumsift.models.base import Model
from sumsift.models.decoding import Decode
from sumsift.networks.beginnings import WHOLE_CHARACTERS, beginnings
from sumsift.networks.subwords import Subwords
from sumsift.rewards.coverage import CoverageReward
from sumsift.text.words import WordTokeniser
from sumsift.training.data import TrainingData
from sumsift.training.settings import ScstSettings

SPACED = "tablet 2 .5 mg , count != 0 ! do n't ?"
SPELT = "ant </s> bee<pad>cat <unk> <s> <mask>"
HUGE = " ".join(random.Random(0).choices(WORDS.split(), k=200_000))


@pytest.fixture(scope="module", params=ARCHITECTURES)
def tiny(request, tmp_path_factory):
    texts = [WORDS, " ".join(SPACED + SPELT)]
    return make_tiny(tmp_path_factory.mktemp("tiny"), request.param, texts)


@pytest.fixture(scope="module")
def subwords(tiny):
    return Subwords(AutoTokenizer.from_pretrained(tiny, clean_up_tokenization_spaces=True))


@pytest.mark.parametrize("text", [SPACED, SPELT])
def test_text_comes_back_as_it_was(subwords, text):
    [ids] = subwords.split([text])
    assert subwords.without_special(ids) == ids
    assert subwords.join(ids) == text


def test_a_prefix_may_name_a_special_token_and_a_document_may_not(subwords):
    [source], _ = subwords.sources(["ant <pad>"], "<pad> owl ", 99)
    assert source.count(subwords.tokeniser.pad_token_id) == 1
    assert subwords.join(source) == "owl ant <pad>"


@pytest.mark.parametrize("count", [50, 30_000])
def test_the_beginning_of_a_huge_text_has_the_whole_texts_tokens(subwords, count):
    text = HUGE[: 3 * WHOLE_CHARACTERS]
    [whole], [start] = subwords.split([text]), beginnings(subwords.split, [text], count)
    assert start.tokens == whole[:count]
    assert start.length == pytest.approx(len(whole), rel=0.01)


def test_a_text_that_starts_with_much_white_space_is_read_on():
    [start] = beginnings(WordTokeniser().split, [" " * 3 * WHOLE_CHARACTERS + "ant bee"], 5)
    assert (start.tokens, start.length) == (["ant", "bee"], 2)


@pytest.mark.parametrize("kind", ["seq2seq", "causal", "pointer_generator"])
def test_no_model_tokenises_a_huge_document_whole(tmp_path, monkeypatch, kind):
    settings = {"kind": kind, "steps": 1, "batch_size": 1, "source_tokens": 60}
    if kind == "seq2seq":
        settings["pretrained"] = str(make_tiny(tmp_path / "tiny", "bart", [WORDS]))
    elif kind == "causal":
        settings |= {"pretrained": str(make_causal(tmp_path / "tiny")), "prompt": "Shorten"}
    else:
        settings |= {"hidden": 8, "embedding": 8}
    model, sizes = Model.model_validate(settings), []

    def watch(owner, name):
        split = getattr(owner, name)

        def watched(self, texts, **options):
            sizes.extend(map(len, texts if isinstance(texts, list) else [texts or ""]))
            return split(self, texts, **options)

        monkeypatch.setattr(owner, name, watched)

    watch(PreTrainedTokenizerBase, "__call__")
    watch(WordTokeniser, "split")
    pairs = write_pairs(tmp_path / "pairs", [(HUGE, "ant bee")])
    data = TrainingData([[pairs]], [pairs], [])
    assert model.train(job(tmp_path, data))["truncated_documents"] == 1
    if kind == "seq2seq":
        scst = ScstSettings(steps=1, batch_size=1, accumulation=1)
        then = job(tmp_path / "scst", data, start=tmp_path / "out")
        model.train_scst(then, scst, CoverageReward())
    summariser = model.load(tmp_path / "out", "cpu")
    summariser.summarise([HUGE], Decode(beams=1))
    assert summariser.input_stats([HUGE])["truncated_share"] > 0.999
    assert WHOLE_CHARACTERS <= max(sizes) < len(HUGE) / 3
