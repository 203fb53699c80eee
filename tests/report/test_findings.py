"""What a run says of its systems: the verdict, the checks on their outputs, and the subgroups."""

import io

import polars as pl
import pytest
from rich.console import Console
from rivals import NORMAL, fair, good, lazy, write_rivals
from small_experiment import build_all

import sumsift
from sumsift.core.errors import InputError
from sumsift.report import terminal
from sumsift.report.examples import cases
from sumsift.report.headline import headline
from sumsift.storage.store import Store
from sumsift.tasks.outputs.report import publish
from sumsift.tasks.outputs.results import gather


def results_of(folder, systems, **sections):
    return gather(*build_all(write_rivals(folder, systems, **sections)))


def printed(results):
    console = Console(file=io.StringIO(), width=terminal.WIDTH)
    console.print(*terminal.render(results))
    return " ".join(console.file.getvalue().split())


def test_one_string_for_most_documents_is_called_out(tmp_path, home):
    file = write_rivals(tmp_path, {"good": good, "lazy": lazy})
    results = publish(*build_all(file), Store(home))
    report = home / "results/rivals/report.html"
    warning = "'lazy' writes nearly the same summary for 84% of the documents"
    for text in (printed(results), report.read_text().replace("&#39;", "'")):
        assert f"{warning} (your own summaries: 24%). For example: “{NORMAL}”" in text
        assert "'good' writes nearly" not in text


def test_commonest_writes_the_most_typical_summary_and_is_hard_to_beat_by_repeating(tmp_path):
    typical = results_of(tmp_path, {}).written("commonest")["prediction"]
    assert typical.n_unique() == 1
    results = results_of(tmp_path, {"same": lambda row, n: typical[0]})
    assert any("does not clearly beat 'commonest'" in it for it in results.warnings)
    assert "do not rely on it" in results.verdict("same")


def test_with_lead_as_the_baseline_and_few_scores(tmp_path):
    results = results_of(
        tmp_path, {"blank": lambda row, n: ""}, evaluation={"limits": {"rouge": 12}}
    )
    assert "does not clearly beat" in str(headline(results))
    scored = results.records.filter(results.written("lead")["rouge1_f"].is_not_null())["document"]
    assert {case["Document"] for case in cases("lead", results).values()} < set(scored)


def test_a_system_may_still_be_called_commonest(tmp_path):
    results = results_of(tmp_path, {"commonest": good})
    assert results.ranked == ["commonest", "lead"]
    assert results.mean("commonest") == 1


@pytest.mark.parametrize(
    ("write", "warning"),
    [
        (
            lambda row, n: " ".join([row["summary"]] * 3),
            "'rival' repeats itself in the summaries of 100%",
        ),
        (lambda row, n: row["document"][:60], "'rival' seems to stop in mid-sentence for 100%"),
        (lambda row, n: "", "'rival' writes nothing for 100%"),
        (fair, None),
    ],
)
def test_faults_of_the_text_are_named(tmp_path, write, warning):
    about = [it for it in results_of(tmp_path, {"rival": write}).warnings if "documents (" in it]
    assert [it[: len(warning or "")] for it in about] == ([warning] if warning else [])


def test_without_log_text_nothing_quotes_a_summary_or_a_group(tmp_path, home):
    file = write_rivals(tmp_path, {"lazy": lazy}, log_text=False, evaluation={"subgroups": "ward"})
    publish(*build_all(file), Store(home))
    text = (home / "results/rivals/report.html").read_text()
    assert "writes nearly the same" in text
    assert not [word for word in ("cardiopulmonary", "day case", "lingula") if word in text]


@pytest.mark.parametrize(
    ("rival", "baseline", "verdict"),
    [
        (good, fair, "helps"),
        (fair, good, "harms"),
        (good, lambda row, n: "Nothing." if n == 1 else good(row, n), "too little evidence"),
        (lambda row, n: "At the.", lambda row, n: "Nothing.", "helps, but do not rely on it"),
    ],
)
def test_the_terminal_ends_with_the_verdict(tmp_path, rival, baseline, verdict):
    systems = {"base": baseline, "rival": rival}
    results = results_of(tmp_path, systems, evaluation={"baseline": "base"})
    assert headline(results).title == f"Chosen: 'rival'. Verdict: {verdict}."
    assert printed(results).endswith(str(headline(results)))
    assert results.is_reliable == (verdict in ("helps", "too little evidence"))


def test_subgroups_by_column_length_and_copies(tmp_path, home):
    def in_intensive_care(row, n):
        return row["summary"] if "icu" in str(row["Ward"]).lower() else "Nothing."

    file = write_rivals(
        tmp_path, {"rival": in_intensive_care}, evaluation={"subgroups": ["ward", "age"]}
    )
    results = publish(*build_all(file), Store(home))
    table = pl.read_csv(home / "results/rivals/subgroups.csv").filter(system="rival")
    assert table.filter(by="ward")["group", "documents", "mean"].rows() == [
        ("Icu", 24, 1),
        ("day case", 13, 0),
        ("(blank)", 13, 0),
    ]
    assert table.filter(by="age")["group"].to_list() == ["55 to 63", "64 to 71", "72 to 79"]
    assert table.filter(by="copies in training")["group", "documents"].rows() == [
        ("without a copy", 49),
        ("with a copy", 1),
    ]
    assert table.filter(by="words in the document")["documents"].sum() == 50
    assert "Icu (24)" in printed(results)
    documents = pl.read_csv(home / "results/rivals/documents.csv").filter(system="rival")
    assert (documents["prediction"] == documents["reference"]).sum() == 24


def test_an_unknown_subgroup_is_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match=r"subgroups: the target has no column 'wart'.*Ward"):
        sumsift.run(write_rivals(tmp_path, {}, evaluation={"subgroups": "wart"}))
