import errno
import json
import logging
import os
import signal
import subprocess
import sys

import polars as pl
import psutil
import pytest
from rich.table import Table
from small_experiment import command, write_corpora, write_experiment
from watching import eventually

from sumsift.cli import display
from sumsift.cli.main import main
from sumsift.core.disk import full_disk_error
from sumsift.core.errors import InputError

SAME = ["--prediction-column", "document"]
WAITING = """
import os, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
import polars, sumsift.cli.main
sys.excepthook = lambda kind, *rest: os._exit(kind is not KeyboardInterrupt)

class Endless(sumsift.Scorer):
    def fit(self, corpora):
        print("Press Ctrl-C")
        threading.Event().wait()

"""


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


@pytest.mark.slow
def test_a_column_name_applies_to_the_corpora_that_have_it():
    pl.read_csv("target.csv").rename({"document": "Note"}).write_csv("notes.csv")
    done = command(
        *["select", "--pool", "pool", "--target", "notes.csv", "-n", 5, "-o", "out.csv"],
        *["--document-column", "note", "--scorer", "{kind: kl, alpha: 0.5}", "--match", "length"],
    )
    assert done.stdout.startswith("Share by source")
    assert done.stdout.endswith("Wrote 5 rows to out.csv.\n")
    assert {"id", "document", "summary", "score", "rank"} < set(pl.read_csv("out.csv").columns)


@pytest.mark.slow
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
@pytest.mark.slow
def test_a_mistake_gets_one_line_and_status_2(words, message, home):
    done = command(*words.split())
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert message in line
    assert not (home / "logs").exists()  # no server was started


@pytest.fixture
def call(monkeypatch, capsys):
    """A command in this process, as its status and all that it printed."""
    monkeypatch.setattr("gc.set_threshold", lambda threshold: None)
    log = logging.getLogger("sumsift")
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(log, name, getattr(log, name))

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["sumsift", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return call


def test_control_codes_do_not_reach_the_terminal(call, tmp_path, capsys):
    name = "a\x1b]0;title\x07\x9b.csv"
    (tmp_path / name).write_text("text,summary\nIt rained.,Rain\n...,None\n")
    printed = [call("ingest", name, "-o", f"out{name}")[1], call("score", name, "-o", "b.csv")[1]]
    display.show(Table(name), 80)
    for text in [*printed, capsys.readouterr().out]:
        assert r"a\x1b]0;title" in text
        assert not set(text) & set("\x1b\x07\x9b")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_full_disk_gets_one_line(call, monkeypatch, tmp_path, suffix):
    real = os.open

    def full(path, *arguments, **options):
        if str(path).endswith(".partial"):
            return real("/dev/full", os.O_WRONLY)
        return real(path, *arguments, **options)

    monkeypatch.setattr(os, "open", full)
    status, printed = call("score", "target.csv", *SAME, "-o", f"out/rows.{suffix}")
    assert status == 1
    assert printed.startswith(f"Error: the disk that holds {tmp_path}")
    assert len(printed.splitlines()) == 1


@pytest.mark.parametrize(
    "wait",
    [
        "sys.argv[1:] = ['ui', '--prefect-port', '0']; sumsift.cli.main.main()",
        "sumsift.select('pool', 'target.csv', 1, scorer=Endless())",
    ],
)
@pytest.mark.slow
def test_ctrl_c_is_heeded_once_polars_is_imported(wait, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:1")  # `ui` then starts no MLflow
    line = [sys.executable, "-u", "-c", WAITING + wait]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any("Ctrl-C" in said for said in process.stdout)
            eventually(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 0
        finally:
            process.kill()


def test_a_download_that_fills_the_disk_is_not_blamed_on_the_network(tmp_path):
    error = InputError("the data could not be fetched")
    assert full_disk_error(error, tmp_path) is None
    error.__context__ = OSError(errno.ENOSPC, "No space left on device")
    assert f"the disk that holds {tmp_path}" in str(full_disk_error(error, tmp_path))


@pytest.mark.slow
def test_a_terminal_without_a_character_gets_its_escape(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("document,summary\nThe café is shut.,Shut.\n", encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = command("ingest", tmp_path / "a.csv", "-o", tmp_path / "out" / "a.jsonl")
    assert (done.returncode, "caf\\xe9" in done.stdout) == (0, True)
