"""The commands of docs/train.md, through two weeks, with a tiny model in place of the default."""

import json
import shlex

import openpyxl
import polars as pl
import pytest
from served import by_command, predictions
from small_experiment import examples
from tiny_seq2seq import WORDS, make_pairs, make_tiny

import sumsift
from sumsift.auto import design, rewriters
from sumsift.cli.main import app

pytestmark = pytest.mark.slow


def dialogues(count, seed):
    """Each has four lines, of which the first is its note."""
    lines = [text for text, _ in make_pairs(4 * count, seed)]
    own = [[f"{it}." for it in lines[start : start + 4]] for start in range(0, len(lines), 4)]
    notes = {"Dialogue": ["\n".join(it) for it in own], "Note": [it[0] for it in own]}
    return pl.DataFrame(notes)


def test_summarise_check_correct_train_again_and_serve(tmp_path, home, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(design, "_judge_is_at_hand", lambda: False)  # it is slow beside this model
    monkeypatch.setattr(design, "is_other_language", lambda _: False)
    monkeypatch.setattr(rewriters, "ENGLISH", (str(make_tiny(tmp_path / "t5", "t5", [WORDS])),))
    dialogues(48, seed=0).write_csv("notes.csv")
    (new := dialogues(5, seed=1)).drop("Note").write_csv("new.csv")
    lines = [line for block in examples("docs/train.md", "sh") for line in block.splitlines()]
    ingest, train, check, again, serve = (
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("sumsift ")
    )

    def run(words):
        assert not app(words, standalone_mode=False)
        return " ".join(capsys.readouterr().out.split())

    def held_out():
        [file] = home.glob("results/*/sumsift_train.json")
        return json.loads(file.read_bytes())["standing"]["scores"].keys()

    assert "from 'Note'" in run(ingest)
    assert "Exported 'extract'" in run(train)
    first, old = held_out(), (tmp_path / "model/extract.json").read_bytes()
    run(check)
    book = openpyxl.load_workbook("check.xlsx")
    notes = dict(new.rows())
    for _, _, _, evidence, correction, document, *_ in list(book.active.rows)[1:4]:
        assert evidence.value.splitlines()[0] in document.value
        correction.value = notes[document.value]
    book.save("check.xlsx")

    before = sumsift.summarize("model", new)["prediction"].to_list()
    with by_command(*serve) as client:
        assert "It learnt from 3 corrections." in run(again)
        assert held_out() == first
        assert (tmp_path / "model/extract.json").read_bytes() != old
        assert predictions(client, list(notes)) == before
        assert client.get("/health").json()["outdated"]
    [kept] = home.glob("results/*/corrections.jsonl")
    assert set(pl.read_ndjson(kept)["document", "summary"].rows()) < set(notes.items())
