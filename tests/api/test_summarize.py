import sys

import polars as pl
import pytest
from small_experiment import build_all, write_corpora, write_experiment
from tiny_bert import save_tiny_bert
from transformers import BertForSequenceClassification

import sumsift

FLAKY = """
from typing import ClassVar
import sumsift

seen, limit = [], None

class Upper(sumsift.Summariser):
    def summarise(self, documents, decode):
        if limit and len(seen) >= limit:
            raise MemoryError
        seen.extend(documents)
        return [document.upper() for document in documents]

class Flaky(sumsift.Model):
    needs_device: ClassVar[bool] = False

    def train(self, job):
        pass

    def load(self, folder, device):
        return Upper()
"""


@pytest.fixture
def flaky(tmp_path, monkeypatch):
    """The plug-in of the model in `model`, which was trained on the columns `Note` and `Visit`."""
    monkeypatch.chdir(tmp_path)
    write_corpora(tmp_path)
    pl.read_csv("target.csv").rename({"document": "Note", "id": "Visit"}).write_csv("target.csv")
    (tmp_path / "flaky.py").write_text(FLAKY)
    changes = {
        "seeds": [1],
        "data.target": {"path": "target.csv", "document": "Note", "id": "Visit"},
        "data.pool": [],
        "selections": {},
        "models.tiny": {"kind": "flaky:Flaky"},
        "systems": {"alone": {"model": "tiny", "train_on": ["target"]}},
    }
    build_all(file := write_experiment(tmp_path, changes))
    sumsift.export(file, "alone", "model")
    yield sys.modules["flaky"]
    del sys.modules["flaky"]


def test_it_takes_the_trained_columns_and_keeps_the_users_own(flaky):
    given = pl.DataFrame({"ward": [7], "text": ["other"], "Note": ["a note"], "Visit": [12]})
    rows = sumsift.summarize("model", given)
    assert rows.columns == [*given.columns, "id", "document", "prediction"]
    assert rows.row(0) == (*given.row(0), "12", "a note", "A NOTE")
    assert (
        sumsift.summarize("model", {"path": given, "document": "text"})["prediction"][0] == "OTHER"
    )
    assert sumsift.summarize("model", given.drop("Note"))["prediction"][0] == "OTHER"


@pytest.mark.parametrize("output", ["out/rows.csv", None])
def test_after_a_late_failure_it_goes_on_from_there(flaky, tmp_path, output):
    texts = [f"text {number}" for number in range(200)]
    flaky.seen.clear()
    flaky.limit = 100
    with pytest.raises(MemoryError):
        sumsift.summarize("model", texts, output=output)
    flaky.limit = None
    rows = sumsift.summarize("model", texts, output=output)
    assert rows["prediction"].to_list() == [text.upper() for text in texts]
    assert sorted(flaky.seen) == sorted(texts)  # each only once
    assert [file.name for file in tmp_path.glob("out/*")] == (["rows.csv"] if output else [])


def test_a_check_adds_the_score_and_the_weakest_sentence(flaky, tmp_path):
    nli = save_tiny_bert(BertForSequenceClassification, tmp_path / "nli")
    metric = {"kind": "faithfulness", "model": nli}
    given = [{"Note": "a b"}, {"Note": " "}]
    rows = sumsift.summarize("model", given, check=metric)
    expected = sumsift.score([{"document": "a b", "prediction": "A B"}], metric)["faithfulness"]
    assert rows["faithfulness"].to_list() == [expected.item(), None]
    assert rows["least_supported"].to_list() == ["A B", None]
    with pytest.raises(sumsift.InputError, match="needs a reference"):
        sumsift.summarize("model", given, check="completeness")
