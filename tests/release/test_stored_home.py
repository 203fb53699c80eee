"""What users stored with each release opens, whole, and needs no training.

Use only the public surface here, and never make an archive again.
"""

import html
import json
import re
import shutil
import sys
from pathlib import Path

import mlflow
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from release.internals import without_bf16
from release.support import cli, plan, unpack
from small_experiment import command

from sumsift.experiment.load import load_experiment

# Release → experiment → the systems that it exported.
EXPORTED = {
    "f18e315": {"main": ["swept", "untrained", "tuned", "faithful", "lead"], "scorers": []},
    "20342ba": {
        "main": ["tuned", "swept", "agreed", "lead", "commonest"],
        "kinds": ["adapted", "student", "faithful", "judged", "lora", "keywords"],
        "served": ["prompted"],
    },
}
EXPERIMENTS = [(release, name) for release, own in EXPORTED.items() for name in own]
SYSTEMS = [(release, name, it) for release, name in EXPERIMENTS for it in EXPORTED[release][name]]
SYSTEMS_IN_THE_STORE = [each for each in SYSTEMS if each[2] != "lora"]  # its base has moved
LOCAL = [(release, system) for release, name, system in SYSTEMS if name != "served"]

pytestmark = pytest.mark.slow


@pytest.fixture
def enter(tmp_path, monkeypatch):
    without_bf16(monkeypatch)

    def release(commit):
        monkeypatch.chdir(unpack(tmp_path, commit))

    return release


def summaries(model):
    cli(f"summarize {model} new.csv -o summaries.jsonl")
    return pl.read_ndjson("summaries.jsonl")["id", "prediction"]


def released_summaries(system):
    return pl.read_ndjson(f"summaries/{system}.jsonl")["id", "prediction"]


def weights(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.safetensors")}


@pytest.mark.parametrize(("release", "name"), EXPERIMENTS)
def test_the_report_shows_the_same_means_also_after_gc(release, name, enter):
    enter(release)
    stored = weights(Path("home/store"))
    cli("gc --delete")
    cli(f"report {name}.yaml -o report.html")
    cli(f"review {name}.yaml -o sheet.csv")
    assert weights(Path("home/store")).items() <= stored.items()
    if not (table := Path(f"home/results/{name}/means.csv")).exists():
        return
    page = html.unescape(Path("report.html").read_text(encoding="utf-8"))
    text = re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)
    assert "failed" not in text
    means = pl.read_csv(table).filter(metric="faithfulness" if name == "scorers" else "rouge1_f")
    assert means.height
    for system, mean in means["system", "mean"].rows():
        assert system in text
        assert f"{mean:.3f}" in text, system


@pytest.mark.parametrize(("release", "name", "system"), SYSTEMS_IN_THE_STORE)
def test_export_writes_the_same_weights_with_no_training(release, name, system, enter):
    enter(release)
    stored = weights(Path("home/store"))
    cli(f"export {name}.yaml --system {system} -o again")
    assert weights(Path("home/store")) == stored
    own = {
        file: content for file, content in weights(Path("again")).items() if not file.parent.name
    }
    assert own == weights(Path("exported", system))
    if release != "f18e315" and name != "served":  # whose decoding forced a least length
        assert_frame_equal(summaries("again"), released_summaries(system))


@pytest.mark.parametrize(("release", "system"), LOCAL)
def test_an_exported_model_writes_the_same_summaries(release, system, enter):
    enter(release)
    assert_frame_equal(summaries(f"exported/{system}"), released_summaries(system))


def test_a_local_judge_goes_with_the_export_which_is_refused_without_its_reranking(enter):
    enter("20342ba")
    cli("export kinds.yaml --system judged -o again")
    assert str(Path.cwd()) not in Path("again/reranking.json").read_text(encoding="utf-8")
    shutil.rmtree("models")
    assert_frame_equal(summaries("again"), released_summaries("judged"))
    Path("again/reranking.json").unlink()
    assert "lacks reranking.json" in cli("summarize again new.csv -o out.csv", status=2)


def test_a_registered_version_loads_beside_this_release(enter, monkeypatch):
    enter("20342ba")
    monkeypatch.setattr(sys, "path", [*sys.path])  # MLflow puts the version's own code first
    [version] = Path("home/mlflow-artifacts/models").glob("*/artifacts")
    assert all(mlflow.pyfunc.load_model(str(version)).predict(["The cat sat. It purred."]))


def test_an_exported_endpoint_asks_its_server(enter, endpoint):
    enter("20342ba")
    settings = Path("exported/prompted/sumsift_model.json")
    fields = json.loads(settings.read_bytes())
    fields["model"] |= {"url": endpoint.url, "model": "big"}
    settings.write_text(json.dumps(fields), encoding="utf-8")
    assert summaries("exported/prompted")["prediction"].count() == len(endpoint.requests) == 4


@pytest.mark.parametrize("release", EXPORTED)
def test_an_edit_since_the_last_run_is_noticed(release, enter):
    enter(release)
    file = Path("main.yaml")
    file.write_text(file.read_text(encoding="utf-8").replace("hidden: 4", "hidden: 8"))
    assert "model.hidden" in cli("export main.yaml --system swept -o again", status=2)


@pytest.mark.parametrize(("release", "name"), [("f18e315", "main"), ("20342ba", "kinds")])
def test_plan_says_why_stages_are_built_again_and_a_run_finishes(release, name, enter):
    enter(release)
    reasons = [step["reason"] for step in plan(f"{name}.yaml").values()]
    assert any(reason.startswith("changed: ") for reason in reasons)
    done = command("run", f"{name}.yaml")
    assert done.returncode == 0, done.stderr
    assert all(step["cached"] for step in plan(f"{name}.yaml").values())


def test_a_folder_that_train_wrote_opens(enter):
    enter("20342ba")
    assert_frame_equal(summaries("trained"), released_summaries("trained"))
    cli("report trained/experiment.yaml -o report.html")
    cli("export trained/experiment.yaml --system plain_reranked -o again")
    assert weights(Path("again"))


def test_train_goes_on_with_such_a_folder_and_takes_the_private_files_out(enter):
    enter("20342ba")
    file = Path("trained/experiment.yaml")
    file.write_text(file.read_text(encoding="utf-8").replace("seeds: [1, 2]", "seeds: [7]"))
    Path("trained/failures.log").touch()
    before = shutil.copy("trained/README.md", "card.md")
    done = command("train", "target.csv", "-o", "trained", "--model", "models/t5", "--minutes", 1.6)
    assert done.returncode == 0, done.stderr
    left = {path.name for path in Path("trained").iterdir()}
    assert not left & {"experiment.yaml", "sumsift_train.json", "report.html", "failures.log"}
    [moved] = Path("home/results").glob("trained-*/experiment.yaml")
    assert "train/plain/seed-7" in plan(moved)
    assert "_tokens" not in moved.read_text(encoding="utf-8")  # 0.1 froze them at its sample's
    assert load_experiment(moved).systems["plain_reranked"].rerank.metric is None
    [kept] = moved.parent.glob("README-*.md")
    assert kept.read_bytes() == Path(before).read_bytes()
    assert summaries("trained")["prediction"].count() == 4
