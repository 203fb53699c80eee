import html
import re

import polars as pl
import pytest
from private_experiment import CHANGES, fail, report
from small_experiment import build_all, command, write_experiment
from tiny_bert import save_tiny_bert
from transformers import BertForSequenceClassification

from sumsift.errors import InputError
from sumsift.report.card import model_card
from sumsift.storage.store import Store
from sumsift.tasks.outputs.report import write_report
from sumsift.tasks.outputs.results import gather


def words_of(file):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", file.read_text("utf-8"))).split())


def test_the_command_writes_into_the_results_folder_and_builds_nothing(built, home):
    before = set(home.rglob("*"))
    done = command("report", built / "experiment.yaml")
    file = home / "results" / "small" / "report.html"
    assert (done.returncode, done.stdout, done.stderr) == (0, f"Wrote {file}.\n", "")
    assert {path for path in set(home.rglob("*")) - before if path.is_file()} == {file}
    assert str(built) not in file.read_text("utf-8")


def test_the_experiment_file_is_not_overwritten(built, home):
    graph, _ = build_all(built / "experiment.yaml")
    with pytest.raises(InputError, match=r"such as report\.html"):
        write_report(graph, Store(home), built / "experiment.yaml")


def test_a_changed_experiment_is_not_reported(built):
    with pytest.raises(InputError, match=r"train/alone/seed-1: not built yet\). Use `sumsift run`"):
        report(built, {"models.tiny.steps": 5})
    assert not (built / "report.html").exists()


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("select/top/n-40", ["with+top failed at select/top/n-40", "1 failed", "The median case"]),
        ("train/alone/seed-2", ["alone failed at train/alone/seed-2", "so there are no verdicts"]),
        ("generate/", ["4 failed", "No system could be compared"]),
    ],
)
def test_failures_are_told_beside_what_was_built(built, home, start, expected):
    fail(built, home, start)
    text = words_of(report(built))
    assert [words for words in expected if words not in text] == []


def test_marks_come_from_the_metric_where_it_was_run(built):
    judge = save_tiny_bert(BertForSequenceClassification, built / "judge")
    changes = {
        "systems": {},
        "selections": {},
        "evaluation.metrics": [
            "rouge",
            {"kind": "faithfulness", "model": judge, "evidence_words": 8},
        ],
        "evaluation.limits": {"faithfulness": 3},
        "evaluation.lead_sentences": 1,
    }
    short = [{"document": f"A b {number}.", "summary": "A b!\nC d!"} for number in range(40)]
    pl.DataFrame(short).write_csv(built / "target.csv")
    documents = gather(*build_all(write_experiment(built, CHANGES | changes))).documents
    judged = documents.filter(pl.col("faithfulness").is_not_null(), system="references")
    assert judged.height == 3

    file = report(built, changes)
    assert "Marks come from the faithfulness metric" in words_of(file)
    cards = re.findall(r'<article class="reference">.*?</article>', file.read_text("utf-8"), re.S)
    marks = [re.search(r'support ([\d.]+).*<mark class="\w+">(.*?)</mark>', c, re.S) for c in cards]
    assert sorted(mark.groups() for mark in marks) == sorted(
        (f"{support:.3f}", sentence)
        for support, sentence in judged["faithfulness", "least_supported"].rows()
    )


def test_the_page_stays_small(built):
    rows = pl.read_csv(built / "target.csv")
    padding = pl.when(split="test").then(pl.lit(" " + "x" * 100_000)).otherwise(pl.lit(""))
    rows.with_columns(pl.col("id", "document", "summary") + padding).write_csv(built / "target.csv")
    changes = {
        "systems": {},
        "selections": {f"top{n}": {"scorer": "kl", "n": n} for n in range(1, 14)},
        "guards.overlap": False,
    }
    build_all(write_experiment(built, CHANGES | changes))
    file = report(built, changes)
    assert "12 of 13 selections" in words_of(file)
    assert file.stat().st_size < 200_000


def test_escape_codes_reach_neither_the_report_nor_the_card(built):
    code = "\x1b]0;title\x07\x9b2J"
    target = pl.read_csv(built / "target.csv")
    target.with_columns(id=code + pl.col("id")).write_csv(built / "target.csv")
    graph, _ = build_all(write_experiment(built, CHANGES))
    card = model_card(
        graph.experiment, "alone", 1, {code: 0.5}, None, graph.experiment.models["tiny"], False
    )
    for text in (report(built).read_text("utf-8"), card):
        assert r"\x1b]0;title\x07\x9b2J" in text
        assert not set(text) & set("\x1b\x07\x9b")
