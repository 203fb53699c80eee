import html
import re

import polars as pl
import pytest
from private_experiment import CHANGES, fail, report
from small_experiment import build_all, command, write_experiment
from tiny_bert import save_tiny_bert
from transformers import BertForSequenceClassification

from sumsift.core.errors import InputError
from sumsift.report.card import model_card
from sumsift.report.review import review_sheet
from sumsift.storage.store import Store
from sumsift.tasks.last_run import last_run
from sumsift.tasks.outputs.report import write_report
from sumsift.tasks.outputs.results import gather

pytestmark = pytest.mark.slow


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
        write_report(last_run(graph.experiment, Store(home)), built / "experiment.yaml")


def test_a_changed_experiment_is_not_reported(built):
    with pytest.raises(InputError, match=r"not built as the file now defines it.*`sumsift run`"):
        report(built, {"models.tiny.steps": 5})
    assert not (built / "report.html").exists()


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("select/top/n-40", ["'with+top' failed", "wrong at 'select/top/n-40'", "Chosen: 'alone'"]),
        (
            "train/alone/seed-2",
            ["wrong at 'train/alone/seed-2'", "could be compared with the baseline"],
        ),
        ("train/commonest", ["no scores for the simple baseline 'commonest'"]),
        ("generate/", ["are left out", "No system was chosen"]),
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
    results = gather(*build_all(write_experiment(built, CHANGES | changes)))
    judged = results.documents.filter(pl.col("faithfulness").is_not_null(), system="references")
    assert judged.height == 3

    file = report(built, changes)
    assert "its least supported sentence is marked" in words_of(file)
    cards = re.findall(r'<article class="reference">.*?</article>', file.read_text("utf-8"), re.S)
    shown = [
        (re.search(r"support ([\d.]+)", card)[1], re.findall("<mark>(.*?)</mark>", card))
        for card in cards
    ]
    assert sorted(shown) == sorted(
        (f"{support:.3f}", [sentence] if support < 0.5 else [])
        for support, sentence in judged["faithfulness", "least_supported"].rows()
    )
    sheet = review_sheet(results)
    assert sheet["support"].head(3).is_sorted()
    assert sheet["least supported system"].count() == sheet["support"].head(3).count() == 3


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
        built,
        graph.experiment,
        "alone",
        1,
        {code: 0.5},
        None,
        graph.experiment.models["tiny"].settings[0],
        False,
    )
    for text in (report(built).read_text("utf-8"), card):
        assert r"\x1b]0;title\x07\x9b2J" in text
        assert not set(text) & set("\x1b\x07\x9b")
