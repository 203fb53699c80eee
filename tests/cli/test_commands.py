import json
import subprocess
import sys

import polars as pl
import pytest
from small_experiment import command, write_corpora, write_experiment


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    write_corpora(tmp_path)
    write_experiment(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "sumsift", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "prefect", "mlflow", "polars"}


def test_plan_as_json():
    steps = json.loads(command("plan", "experiment.yaml", "--json").stdout)
    assert {"stage": "ingest/target/target", "cached": False, "reason": "not built yet"} in steps


def test_a_column_name_applies_to_the_corpora_that_have_it():
    pl.read_csv("target.csv").rename({"document": "Note"}).write_csv("notes.csv")
    done = command(
        *["select", "--pool", "pool", "--target", "notes.csv", "-n", 5, "-o", "out.csv"],
        *["--document-column", "note", "--scorer", "{kind: kl, alpha: 0.5}", "--match", "length"],
    )
    assert done.stdout.startswith("Share by source")
    assert done.stdout.endswith("Wrote 5 rows to out.csv.\n")
    assert {"id", "document", "summary", "score", "rank"} < set(pl.read_csv("out.csv").columns)


def test_ingest_and_score():
    pl.read_csv("target.csv").with_columns(prediction="summary").write_csv("given.csv")
    said = command("ingest", "given.csv", "-o", "a.jsonl").stdout
    assert "document from 'document'" in " ".join(said.split())
    assert command("score", "a.jsonl", "-o", "b.csv").stdout.split()[:2] == ["rouge1", "1.0000"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run [red]missing.yaml", "[red]missing.yaml cannot be read"),
        ("rerun experiment.yaml --stage trian/lead", "Did you mean 'train/lead'?"),
        ("export experiment.yaml --system alon -o model", "Did you mean 'alone'?"),
        ("ingest target.csv -o out.xls", "must end in"),
        ("score target.csv -m roge -o out.csv", "Did you mean 'rouge'?"),
        ("score target.csv -o out.csv", "has no prediction column"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(words, message, home):
    done = command(*words.split())
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert message in line
    assert not (home / "logs").exists()  # no server was started
