"""What holds for whole selections, whichever scorer makes them."""

from pathlib import Path
from random import Random

import polars as pl
import pytest

import sumsift


def write(name, topic, count):
    rng = Random(f"{name} {topic}")
    vocabulary = [f"{topic}{n}" for n in range(60)] + [f"common{n}" for n in range(20)]
    documents = [" ".join(rng.choices(vocabulary, k=30)) for _ in range(count)]
    pl.DataFrame({"document": documents, "summary": [d[:40] for d in documents]}).write_csv(name)


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("target.csv", "ward", 30)
    Path("pool").mkdir()
    write("pool/a.csv", "ward", 60)
    write("pool/b.csv", "pitch", 60)


@pytest.mark.parametrize(
    "scorer", [{"kind": "pair", "sample": 25}, "random", {"kind": "dsir", "resample": True}]
)
def test_renaming_files_changes_no_selection(scorer):
    before = sumsift.select("pool", "target.csv", 20, scorer=scorer)
    Path("pool/a.csv").rename("pool/z.csv")
    Path("target.csv").rename("notes.csv")
    after = sumsift.select("pool", "notes.csv", 20, scorer=scorer)
    assert after["document", "score"].equals(before["document", "score"])


def test_a_selection_by_the_removed_embedding_is_pairs_and_says_so(caplog):
    expected = sumsift.select("pool", "target.csv", 20)
    assert "is gone" not in caplog.text
    scorer = {"kind": "embedding", "method": "mean", "encoder": "no/such-model"}
    assert sumsift.select("pool", "target.csv", 20, scorer=scorer).equals(expected)
    assert "`embedding` is gone, so `pair` ranked the pool" in caplog.text


def test_a_pool_with_nothing_like_the_target_is_named(caplog):
    sumsift.select("pool", "target.csv", 5, scorer="moore_lewis")
    assert "nothing like the target" not in caplog.text
    sumsift.select("pool/b.csv", "target.csv", 5, scorer="moore_lewis")
    assert "nothing like the target" in caplog.text
