import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_experiment import build_all, write_experiment
from tiny_seq2seq import WORDS, make_tiny

import sumsift
from sumsift.inference.passages import Passages
from sumsift.models.extract.selector import hashed_weights
from sumsift.text.sentences import quotations

PASSAGES = Passages(60, hashed_weights({"fever": 0.9, "cough": 0.8, "the": 0.1}))


def test_it_keeps_what_reaches_summaries_once_and_in_order():
    document = "Hello there. I have a cough. Nice weather we are having. " + "A fever too. " * 3
    assert Passages(30, PASSAGES.weights).shortened(document) == "I have a cough.\nA fever too."


@given(st.text("ab 東。.\n", max_size=300))
def test_a_document_fits_and_gains_no_text(document):
    short = PASSAGES.shortened(document)
    assert len(short) <= 60
    if len(document) <= 60:
        assert short == document
    else:
        own = quotations(document)
        assert short == document[:60] or all(
            any(line in it for it in own) for line in short.split("\n")
        )


def test_a_sentence_longer_than_the_limit_is_not_lost():
    assert "fever" in PASSAGES.shortened("Hi.\n" + "well, " * 40 + "a fever, sadly.\nThanks.")


@pytest.mark.slow
def test_passages_win_on_validation_where_the_end_matters_and_are_exported(tmp_path):
    rng, (filler, findings) = random.Random(0), (WORDS.split()[:14], WORDS.split()[14:])

    def pair():
        finding = rng.choice(findings)
        lines = [" ".join(rng.choices(filler, k=4)) + "!" for _ in range(8)]
        return "\n".join([*lines, f"{finding} {finding}!"]), finding

    pairs = pl.DataFrame([pair() for _ in range(150)], ["document", "summary"], orient="row")
    pairs.write_csv(tmp_path / "target.csv")
    make_tiny(tmp_path / "bart", "bart", pairs["document"])
    model = {"kind": "seq2seq", "pretrained": "bart", "steps": 80, "learning_rate": 0.01}
    model |= {"source_tokens": 16, "long_documents": ["cut", "passages"], "dropout": False}
    changes = {"seeds": [1], "data.pool": [], "selections": {}, "models.tiny": model}
    changes["systems"] = {"alone": {"model": "tiny", "train_on": ["target"]}}
    file = write_experiment(tmp_path, changes)
    _, artifacts = build_all(file)
    assert artifacts["choose/alone/option"].stats["option"] == 1
    assert 0.6 < artifacts["generate/alone/seed-1/test"].stats["truncated_share"] < 0.9

    documents, expected = zip(*(pair() for _ in range(10)), strict=True)
    out = sumsift.export(file, "alone", tmp_path / "out")
    assert sumsift.summarize(out, list(documents))["prediction"].to_list() == list(expected)
    stored = (out / "passages.json").read_text()
    assert not [word for word in WORDS.split() if f'"{word}"' in stored]
