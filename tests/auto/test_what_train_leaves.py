"""One run of `train` on private notes: what its folder holds, and what each screen says of it."""

import os
import re

import polars as pl
import pytest
from mlflow import MlflowClient
from screens import chromium, in_card, in_mlflow, in_report, in_text, page_of
from small_experiment import command
from tiny_seq2seq import make_pairs, make_tiny
from watching import Prefect

from sumsift.flows.services.servers import mlflow_server, prefect_server
from sumsift.storage.locations import tracking_uri
from sumsift.storage.mlflow.tracking import view_link

IN_THE_TEXT, IN_THE_PATH = "zanzibarite", "quillfeather"
ONE_THREAD = {"OMP_NUM_THREADS": "1"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The working folder, and what `train` printed."""
    folder = tmp_path_factory.mktemp(IN_THE_PATH)
    pairs = make_pairs(60)
    make_tiny(folder / "base", "bart", [document for document, _ in pairs])
    secret = [(f"{IN_THE_TEXT} {document}", [IN_THE_TEXT, summary]) for document, summary in pairs]
    file = folder / f"{IN_THE_PATH}.jsonl"
    pl.DataFrame(secret, ["document", "summary"], orient="row").write_ndjson(file)
    done = command(
        *["train", file, "-o", "clinic/letters", "--model", folder / "base", "--minutes", 2.5],
        *["--summary-list", "sentences", "--style", "rewrite"],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder), "HF_HUB_OFFLINE": "1"} | ONE_THREAD,
    )
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_the_output_holds_no_word_of_the_pairs_or_of_their_path(trained):
    folder, _ = trained
    [report] = folder.glob(".sumsift/results/*/report.html")
    assert IN_THE_TEXT in report.read_text("utf-8")
    files = [file for file in (folder / "clinic").rglob("*") if file.is_file()]
    assert {"README.md", "model.safetensors"} <= {file.name for file in files}
    for word in (IN_THE_TEXT, IN_THE_PATH):
        assert not [file.name for file in files if word.encode() in file.read_bytes().lower()]


def test_the_home_is_private(trained):
    home = trained[0] / ".sumsift"
    assert home.stat().st_mode & 0o077 == 0
    assert "*" in (home / ".gitignore").read_text("utf-8").splitlines()


def test_a_model_that_has_learnt_nothing_is_not_recommended(trained):
    _, said = trained
    assert "do not rely on it" in in_text(said)[1]
    assert "Use it:" not in said


def test_every_screen_names_the_exported_system_and_prefect_has_the_run(trained):
    folder, said = trained
    home = folder / ".sumsift"
    [report] = home.glob("results/clinic-letters-*/report.html")
    with chromium() as browser:
        page = page_of(browser)
        seen = {"report": in_report(page, report), "card": in_card(page, folder / "clinic/letters")}
        with mlflow_server(home) as server:
            found = MlflowClient(tracking_uri(home)).get_experiment_by_name(report.parent.name)
            seen["MLflow"] = in_mlflow(page, view_link(server.address, found.experiment_id))
        assert seen == dict.fromkeys(seen, in_text(said))

        with prefect_server(home, ui=True) as server:
            page.goto(f"{server.address}/runs")
            page.get_by_role("link", name=re.compile("clinic-letters")).first.click()
            page.wait_for_url("**/flow-run/*")
            tasks = Prefect(server.address).tasks(page.url.rpartition("/")[2])
    names = {task["name"] for task in tasks}
    assert {f"ingest/target/{IN_THE_PATH}", "time/model", f"export/{in_text(said)[0]}"} <= names
