"""What users stored with the first release opens, whole, and no model of theirs is trained again.

Use only the public surface here, and never make the archive again. When a fix outdates something
in it, say so in the two tables below.
"""

import html
import re
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from release.support import cli, plan, unpack
from safetensors.numpy import load_file

# The stages that are built again: a pattern of their names in `plan` → what was wrong. Stages that
# only wait for one of them need no entry. For example, "ingest/*": "NA was read as a missing text".
OUTDATED = {
    **dict.fromkeys(["guard/leaks", "guard/overlap", "select/*"], "boilerplate made false copies"),
    **dict.fromkeys(
        ["rank/pair", "rank/classifier", "rank/dsir*", "rank/random/*"],
        "its samples depended on file names",
    ),
    "generate/*": "the default least length forbade right summaries",
    "train/tuned/*": "its tokeniser lost some of the target's characters",
    "evaluate/*": "sentence tags were words, and a summary without a word had scores",
    "generate/outside/*": "sentence tags counted in a summary's length",
    "generate/references/*": "sentence tags counted in a summary's length",
    "train/commonest": "the release lacked this baseline",
    "train/lead": "it took each line of hard-wrapped text for a sentence",
}

# The systems whose models, predictions or figures may differ: name → what was wrong.
CORRECTED = {
    "phased": "its random selection depended on file names",
    **dict.fromkeys(["tuned", "faithful"], "its tokeniser lost some of the target's characters"),
}

EXPERIMENTS = ["main", "scorers"]
EXPORTED = ["swept", "untrained", "tuned", "faithful", "lead"]
TABLES = {
    "means": ["system", "metric"],
    "differences": ["system", "metric"],
    "documents": ["system", "seed", "id"],
    "sizes": ["system", "n"],
}
IN_THE_REPORT = {"means": ["mean"], "differences": ["difference", "low", "high"]}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """As it was stored. No command uses its home."""
    return unpack(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("upgraded"))


@pytest.fixture
def untouched(tmp_path, monkeypatch):
    enter(unpack(tmp_path), monkeypatch)


@pytest.fixture
def after_a_run(upgraded, monkeypatch):
    enter(upgraded, monkeypatch)
    if not Path("ran").exists():
        for table in Path("home/results/main").glob("*.csv"):
            table.unlink()
        # The least length that the release forced by default, so that its figures can be compared.
        text = Path("main.yaml").read_text(encoding="utf-8")
        assert "0.5, decode: {" in text
        with_least = text.replace("0.5, decode: {", "0.5, decode: {min_tokens: 5, ")
        Path("main.yaml").write_text(with_least, encoding="utf-8")
        line = [sys.executable, "-m", "sumsift", "run", "main.yaml"]
        done = subprocess.run(line, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        Path("ran").touch()


@pytest.fixture
def built(request):
    """A user who upgrades needs no `run`, unless something is outdated."""
    request.getfixturevalue("after_a_run" if OUTDATED else "untouched")


def enter(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SUMSIFT_HOME", str(folder / "home"))


def read_table(file):
    return pl.read_csv(file, infer_schema_length=None).filter(
        ~pl.col("system").is_in(list(CORRECTED))
    )


def summaries(model):
    cli(f"summarize {model} new.csv -o summaries.jsonl")
    return pl.read_ndjson("summaries.jsonl")


def test_plan_builds_only_what_was_wrong(untouched):
    steps = [step for name in EXPERIMENTS for step in plan(f"{name}.yaml").values()]
    assert {"compare", "scst/faithful/seed-2", "rank/pair"} <= {step["stage"] for step in steps}
    due = {
        step["stage"]: step["reason"]
        for step in steps
        if not step["cached"] and not (OUTDATED and step["reason"].startswith("waits"))
    }
    unexplained = {
        stage: reason
        for stage, reason in due.items()
        if not any(fnmatchcase(stage, pattern) for pattern in OUTDATED)
    }
    assert not unexplained
    assert due["train/lead"] == "changed: code (now a hard-wrapped line is no sentence)"
    assert not [stage for stage, reason in due.items() if reason.endswith("code")]
    for pattern, reason in OUTDATED.items():
        assert reason, f"say why {pattern} is outdated"
        assert any(fnmatchcase(step["stage"], pattern) and not step["cached"] for step in steps)


def test_a_run_trains_no_model_again(released, after_a_run):
    def models(folder):
        return {file.relative_to(folder) for file in folder.glob("home/store/**/*.safetensors")}

    allowed = [
        stage
        for stage in plan("main.yaml")
        if re.match("(train|scst|adopt)/", stage) and stage.split("/")[1] in CORRECTED
    ]
    assert models(released)
    assert len(models(Path.cwd()) - models(released)) <= len(allowed)
    assert all(step["cached"] for step in plan("main.yaml").values())


@pytest.mark.parametrize("table", TABLES)
def test_a_run_writes_the_same_tables(table, released, after_a_run):
    file = Path("home/results/main", f"{table}.csv")
    old, new = (read_table(place).sort(TABLES[table]) for place in (released / file, file))
    if CORRECTED:  # Holm's correction ties each system to all others
        old = old.drop("p_holm", "verdict", strict=False)
    new = new.join(old, on=TABLES[table], how="semi", nulls_equal=True, maintain_order="left")
    assert_frame_equal(new.select(old.columns), old, check_dtypes=False)


def test_the_report_shows_the_same_figures(released, built):
    cli("report main.yaml -o report.html")
    page = html.unescape(Path("report.html").read_text(encoding="utf-8")).replace("−", "-")
    text = re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)
    shown = {round(float(number), 3) for number in re.findall(r"-?\d+\.\d+", text)}
    for table, columns in IN_THE_REPORT.items():
        rows = read_table(released / f"home/results/main/{table}.csv").filter(metric="rouge1_f")
        assert rows.height
        for system, *figures in rows.select("system", *columns).rows():
            assert system in text
            assert {round(figure, 3) for figure in figures} <= shown, system


@pytest.mark.parametrize("system", [system for system in EXPORTED if system not in CORRECTED])
def test_export_writes_the_same_model(system, released, built):
    cli(f"export main.yaml --system {system} -o again/{system}")
    for file in (released / "exported" / system).glob("*.safetensors"):
        old, new = load_file(file), load_file(Path("again", system, file.name))
        assert {k: v.tolist() for k, v in new.items()} == {k: v.tolist() for k, v in old.items()}
    old = pl.read_ndjson(released / "summaries" / f"{system}.jsonl")
    assert_frame_equal(summaries(f"again/{system}").select(old.columns), old)


@pytest.mark.parametrize("system", EXPORTED)
def test_an_exported_model_writes_the_same_summaries(system, untouched):
    old = pl.read_ndjson(f"summaries/{system}.jsonl")
    assert_frame_equal(summaries(f"exported/{system}").select(old.columns), old)


def test_gc_removes_nothing_that_the_experiments_need(untouched):
    def stored():
        steps = [step for name in EXPERIMENTS for step in plan(f"{name}.yaml").values()]
        models = [] if CORRECTED else sorted(Path("home").rglob("*.safetensors"))
        return [step["stage"] for step in steps if step["cached"]], models

    before = stored()
    cli("gc main.yaml scorers.yaml --delete")
    assert stored() == before
