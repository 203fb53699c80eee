import sys
from contextlib import nullcontext
from unittest.mock import patch

import polars as pl
import pytest
from mock_endpoint import completion, except_for, failure, first_words
from small_experiment import build_all, write_corpora, write_experiment
from tiny_bert import save_tiny_bert
from transformers import BertForSequenceClassification

import sumsift
from sumsift.cli import main
from sumsift.inference import summarising
from sumsift.models.endpoint import transport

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


def failing_late():
    """Once the summaries are written, which leaves a checkpoint."""
    return patch.object(summarising, "beside", side_effect=KeyError)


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


@pytest.fixture
def prompted(tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr(transport, "FIRST_WAIT", 0)
    write_corpora(tmp_path)
    changes = {"seeds": [1], "data.pool": [], "selections": {}}
    changes["models.tiny"] = {"kind": "endpoint", "url": endpoint.url, "model": "big"}
    changes["systems"] = {"asked": {"model": "tiny", "train_on": []}}
    build_all(file := write_experiment(tmp_path, changes))
    return sumsift.export(file, "asked", tmp_path / "model")


def test_bad_documents_are_named_and_asked_for_again_next_time(prompted, endpoint, caplog):
    texts = ["good", " ", "banned", "unlucky"]
    bad = {"banned": failure(400, "Blocked"), "unlucky": completion("Half", "error")}
    endpoint.reply = except_for(bad)
    assert sumsift.summarize(prompted, texts)["prediction"].to_list() == ["good", None, None, None]
    assert "(refused) for row 3." in caplog.text
    assert "(failed) for row 4." in caplog.text

    with pytest.raises(KeyError), failing_late():
        sumsift.summarize(prompted, pl.DataFrame({"id": list("abcd"), "document": texts}))
    assert "(refused) for row 3 (id 'c')." in caplog.text
    endpoint.reply = first_words
    assert sumsift.summarize(prompted, texts)["prediction"].to_list() == ["good", None, *texts[2:]]


@pytest.mark.parametrize(("status", "exit_status"), [(503, 1), (400, 2)])
def test_a_server_that_keeps_failing_is_no_mistake_of_the_users(
    prompted, endpoint, tmp_path, monkeypatch, status, exit_status
):
    endpoint.reply = lambda request: failure(status, "No")
    line = ["summarize", prompted, tmp_path / "new.csv", "-o", tmp_path / "out.csv"]
    (tmp_path / "new.csv").write_text("document\nA new one\n")
    monkeypatch.setattr(sys, "argv", ["sumsift", *map(str, line)])
    for name in ("displayed", "keep_freed_memory"):  # which would change this process for good
        monkeypatch.setattr(main, name, nullcontext)
    monkeypatch.setattr(main.gc, "set_threshold", nullcontext)
    with pytest.raises(SystemExit) as raised:
        main.main()
    assert raised.value.code == exit_status


def test_the_model_reads_the_text_of_html_and_the_output_keeps_the_cell(flaky, tmp_path):
    cell = '<p>See <a href="https://example.org">this</a>.</p>'
    pl.DataFrame({"document": [cell]}).write_csv("mails.csv")
    assert sumsift.summarize("model", "mails.csv")["document", "prediction"].rows() == [
        (cell, "SEE THIS.")
    ]


def test_kept_summaries_are_their_owners_alone(flaky, tmp_path):
    with pytest.raises(KeyError), failing_late():
        sumsift.summarize("model", ["A note."], output=tmp_path / "out.csv")
    [kept] = tmp_path.glob(".sumsift-*")
    assert kept.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("text", ["A secret note.", "A secret\nnote", "secret " * 900])
def test_a_text_in_place_of_a_list_is_not_quoted(flaky, text):
    with pytest.raises(sumsift.InputError, match=r"Give \[text\]") as raised:
        sumsift.load("model").summarize(text)
    assert "secret" not in str(raised.value)
