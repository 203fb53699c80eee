"""Every screen names one system, which is chosen on validation, and gives it one verdict."""

import io
import re

import polars as pl
import pytest
from mlflow import MlflowClient
from rich.console import Console
from rivals import NORMAL, good, reports, write_rivals
from screens import chromium, in_card, in_mlflow, in_report, in_text, page_of
from small_experiment import build_all
from tails import write_tails

import sumsift
from sumsift.auto.conclusion import conclusion
from sumsift.experiment.load import load_experiment
from sumsift.flows.services.servers import mlflow_server
from sumsift.report import terminal
from sumsift.report.headline import headline
from sumsift.storage.locations import tracking_uri
from sumsift.storage.mlflow.tracking import Tracker, view_link
from sumsift.storage.store import Store
from sumsift.tasks.outputs.records import compared_metrics, record_of, verdict_tags
from sumsift.tasks.outputs.report import publish
from sumsift.tasks.outputs.results import gather


def misleading():
    """Reports whose validation summaries are the last five words, unlike those of the test."""
    last = pl.col("document").str.split(" ").list.tail(5).list.join(" ")
    return reports().with_columns(
        summary=pl.when(split="validation").then(last).otherwise("summary")
    )


def printed(results):
    console = Console(file=io.StringIO(), width=terminal.WIDTH)
    for block in terminal.render(results):
        console.print(block)
    return console.file.getvalue()


@pytest.mark.slow
def test_the_terminal_the_report_the_card_and_mlflow_agree(tmp_path, home):
    file = write_tails(tmp_path, [4, 5, 7], misleading(), seeds=[1, 2])
    graph, artifacts = build_all(file)
    results, tracker = publish(graph, artifacts, Store(home)), Tracker(Store(home), "reports")
    assert results.ranked[0] == "last_7"  # on the test split, which must not choose
    tags = {
        tracker.log(record_of(run, graph, artifacts)): verdict_tags(run, results)
        for runs in graph.runs.values()
        for run in runs
    }
    experiment = tracker.mark_current(tags, compared_metrics(results), results.ranked)
    model = sumsift.export(file, results.best, tmp_path / "model")

    with chromium() as browser, mlflow_server(home) as server:
        page = page_of(browser)
        seen = {
            "run": in_text(printed(results)),
            "train": in_text(conclusion(results.best, results, graph, artifacts)),
            "report": in_report(page, home / "results/reports/report.html"),
            "card": in_card(page, model),
            "MLflow": in_mlflow(page, view_link(server.address, experiment)),
        }
    assert seen == dict.fromkeys(seen, ("last_5", "helps"))
    for run in MlflowClient(tracking_uri(home)).search_runs([experiment]):
        assert "verdict" not in run.data.tags
        assert sum(" to " in value for value in run.data.tags.values()) <= 1  # intervals


@pytest.mark.parametrize(
    ("sections", "best", "why"),
    [
        ({}, "last_7", "It did best on the validation"),
        ({"evaluation": {"prefer": "last_8"}}, "last_8", "It is the first choice"),
        ({"evaluation": {"prefer": ["last_1", "last_8"]}}, "last_7", "beat the first choice"),
        ({"promote": {"name": "notes", "system": "last_1"}}, "last_1", "names it under promote"),
    ],
)
def test_the_choice_follows_the_experiment_and_says_why(tmp_path, sections, best, why):
    results = gather(*build_all(write_tails(tmp_path, [1, 7, 8], **sections)))
    assert results.best == best
    assert why in str(headline(results))


def test_a_failed_system_is_passed_over_and_an_untrained_one_is_only_mentioned(tmp_path):
    write_rivals(tmp_path, {"oracle": good})
    systems = {"oracle": {"predictions": "oracle.parquet"}}
    file = write_tails(tmp_path, [6, 7], systems=systems, evaluation={"prefer": "last_7"})
    graph, artifacts = build_all(file)
    assert "'oracle', not trained here, scores clearly" in str(headline(gather(graph, artifacts)))
    del artifacts[graph.runs["last_7"][0].validation]
    assert gather(graph, artifacts).best == "last_6"
    del artifacts[graph.runs["last_6"][0].validation]
    results = gather(graph, artifacts)
    assert (results.best, results.is_reliable) == (None, False)


@pytest.mark.parametrize(
    ("prefer", "message"),
    [
        ("last7", "prefer.*Did you mean 'last_7'"),
        (["last_7", "last_7"], "named twice"),
        ("file", "'file' is not trained"),
    ],
)
def test_a_preference_that_cannot_work_is_refused(tmp_path, prefer, message):
    systems = {"file": {"predictions": "reports.csv"}}
    file = write_tails(tmp_path, [7], systems=systems, evaluation={"prefer": prefer})
    with pytest.raises(sumsift.InputError, match=message):
        load_experiment(file)


def test_a_model_that_loses_to_a_simple_baseline_is_not_recommended(tmp_path, home):
    graph, artifacts = build_all(file := write_tails(tmp_path, [1]))
    results = publish(graph, artifacts, Store(home))
    said = conclusion("last_1", results, graph, artifacts)
    assert (in_text(said), results.is_reliable) == (("last_1", "do not rely on it"), False)
    assert "good" not in said.lower()
    assert "sumsift export" not in (home / "results/reports/report.html").read_text("utf-8")
    card = sumsift.export(file, "last_1", tmp_path / "model") / "README.md"
    assert "## Verdict: do not rely on it" in card.read_text("utf-8")


def test_the_card_of_another_system_has_its_own_verdict_and_recommends_none(tmp_path):
    file = write_tails(tmp_path, [4, 3, 7])
    assert gather(*build_all(file)).best == "last_7"
    card = (sumsift.export(file, "last_3", tmp_path / "model") / "README.md").read_text("utf-8")
    assert "## Verdict: harms" in card
    assert "last_7" not in card.replace("\\", "")


def test_the_first_screen_has_three_warnings_that_differ_and_the_report_has_all(tmp_path, home):
    def stutter(row, n):
        return " ".join([NORMAL] * 3)

    systems = dict.fromkeys(["a", "b", "c"], stutter) | {"blank": lambda row, n: ""}
    graph, artifacts = build_all(write_rivals(tmp_path, systems, evaluation={"prefer": "b"}))
    results = publish(graph, artifacts, Store(home))
    first = re.findall(r"^Warning: (.{20})", printed(results), re.M)
    assert first == ["The scores are likel", "'b' writes nearly th", "'b' repeats itself i"]
    top, rest = (home / "results/rivals/report.html").read_text("utf-8").split("</header>")
    further = re.search(r'<section id="warnings">.*?</section>', rest, re.S)[0]
    assert top.partition('class="warnings">')[2].count("<li>") == 3
    assert further.count("<li>") == len(results.warnings) - 3
    assert "writes nothing" in further
