from pathlib import Path
from random import Random

import numpy as np
import polars as pl
import pytest
import torch
from tiny_bert import save_tiny_bert
from transformers import AutoTokenizer, BertModel

import sumsift
from sumsift.selection import encoder
from sumsift.selection.scorers.embedding import Embedding

UNGUARDED = {"leaks": False, "duplicates": False, "overlap": False}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Without positions or attention, so that texts with the same letters lie together."""
    folder = save_tiny_bert(BertModel, tmp_path_factory.mktemp("encoder"))
    bert = BertModel.from_pretrained(folder)
    with torch.no_grad():
        for name, weights in bert.named_parameters():
            if any(part in name for part in ("position", "token_type", "output.dense")):
                weights *= 0.01
    bert.save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def encoded(tmp_path, monkeypatch):
    """The encoder and the texts of each call for documents."""
    monkeypatch.chdir(tmp_path)
    Path("pool").mkdir()
    calls, encode = [], encoder.encode

    def spy(texts, name, tokens, precision):
        calls.extend((name, text) for text in texts if tokens == 64)
        return encode(texts, name, tokens, precision)

    monkeypatch.setattr(encoder, "encode", spy)
    return calls


def write(name, letters, count, summaries=True):
    rng = Random(name)
    texts = {
        column: [" ".join(rng.choices(letters, k=rng.randint(8, 25))) for _ in range(count)]
        for column in ("document", "summary")[: 1 + summaries]
    }
    pl.DataFrame(texts).write_csv(name)
    return pl.DataFrame(texts)


def select(model, n, pool="pool", **settings):
    scorer = {"kind": "embedding", "encoder": model, **settings}
    return sumsift.select(pool, "target.csv", n, scorer=scorer, guards=UNGUARDED)


@pytest.mark.parametrize("summaries", [True, False])
def test_scores_equal_the_direct_computation(model, summaries, monkeypatch):
    monkeypatch.setattr(encoder, "fastest_precision", lambda: "float32")
    target, _ = write("target.csv", "abcd", 5, summaries), write("pool/a.csv", "abcdefgh", 12)
    found = select(model, 12, method="mean")
    bert, tokeniser = BertModel.from_pretrained(model), AutoTokenizer.from_pretrained(model)

    def unit(vectors):
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def embed(texts):
        states = [bert(**tokeniser(text, return_tensors="pt"))[0][0].mean(0) for text in texts]
        return unit(torch.stack(states).detach().numpy())

    def cosines(column):
        pool, own = embed(found[column]), embed(target[column])
        return (unit(pool - pool.mean(0)) @ unit(own - pool.mean(0)).T).mean(axis=1)

    expected = np.mean([cosines(column) for column in target.columns], axis=0)
    assert found["score"].to_list() == pytest.approx(expected, abs=3e-3)


def test_stored_vectors_serve_a_grown_pool_another_method_and_another_target(model, encoded):
    write("target.csv", "abcd", 5), write("pool/a.csv", "efgh", 12)
    select(model, 3)
    encoded.clear()
    new = write("pool/b.csv", "abcd", 4)["document"].to_list()
    assert set(select(model, 4)["document"]) == set(new)
    select(model, 4, method="mean", shortlist=500)
    new += write("target.csv", "efg", 3)["document"].to_list()
    select(model, 4)
    assert sorted(text for _, text in encoded) == sorted(new)


@pytest.mark.parametrize("method", ["mean", "neighbours"])
def test_a_shortlist_bounds_the_work_and_finds_the_related_rows(model, encoded, method):
    write("target.csv", "abcd", 10), write("pool/related.csv", "abcde", 40)
    write("pool/x.csv", "ijklm", 200), write("pool/y.csv", "nopqr", 200)
    found = select(model, 440, shortlist=100, method=method)
    assert len(encoded) == 10 + 100
    assert set(found["source"].head(40)) == {"pool/related"}
    Path("pool/related.csv").rename("pool/z.csv")
    again = select(model, 440, shortlist=100, method=method)
    assert again["document"].equals(found["document"])


def test_the_default_serves_the_rare_kind_of_pair_that_the_mean_neglects(model):
    pl.concat([write("many.csv", "abcd", 9), write("few.csv", "wxyz", 1)]).write_csv("target.csv")
    write("pool/many.csv", "abcd", 30), write("pool/few.csv", "wxyz", 30)
    assert "pool/few" not in select(model, 10, method="mean")["source"]
    assert "pool/few" in select(model, 10)["source"]


@pytest.mark.parametrize(("letters", "is_multilingual"), [("abcé", False), ("aжди", True)])
def test_the_targets_script_chooses_the_encoder(model, encoded, letters, is_multilingual):
    other = str(Path(save_tiny_bert(BertModel, "other")).resolve())
    write("target.csv", letters, 3), write("pool/a.csv", "abcd", 3)
    select(model, 1, multilingual_encoder=other)
    assert {name for name, _ in encoded} == {other if is_multilingual else model}


def test_an_encoder_of_the_users_serves_every_script():
    assert Embedding().multilingual_encoder
    assert Embedding(encoder="mine").multilingual_encoder is None


def test_a_pool_with_nothing_like_the_target_is_named(model, caplog):
    write("target.csv", "abcd", 12), write("pool/a.csv", "abcd", 5), write("pool/b.csv", "wxyz", 20)
    select(model, 3)
    assert "nothing like the target" not in caplog.text
    select(model, 3, pool="pool/b.csv")
    assert "nothing like the target" in caplog.text


def test_a_pool_of_one_row_and_a_shortlist_of_one(model):
    write("target.csv", "abcd", 1), write("pool/a.csv", "abcd", 1)
    assert select(model, 1).height == 1
    write("pool/b.csv", "wxyz", 9)
    assert select(model, 10, shortlist=1).height == 10
