"""`export`, `report` and `review` read the record of the last finished run."""

import json
import shutil
import stat

import pytest
from release.support import cli
from small_experiment import build_all, write_corpora, write_experiment

import sumsift
from sumsift.core.folders import drafting
from sumsift.tasks.actions.data import Ingest
from sumsift.tasks.actions.training import Train


@pytest.fixture(autouse=True)
def inside(built, monkeypatch):
    monkeypatch.chdir(built)


def weights(folder):
    [file] = folder.glob("*.safetensors")
    return file.read_bytes()


def test_a_run_stays_usable_when_its_keys_change(built, monkeypatch):
    before = weights(sumsift.export("experiment.yaml", "with+top", "before"))
    monkeypatch.setattr(Ingest, "version", 99)
    monkeypatch.setattr(Train, "version", 99)
    assert not sumsift.plan("experiment.yaml")["cached"].any()
    cli("gc experiment.yaml --delete")
    assert weights(sumsift.export("experiment.yaml", "with+top", "after")) == before
    cli("report experiment.yaml -o report.html")
    cli("review experiment.yaml -o sheet.csv")
    assert "with+top" in (built / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("change", ["grown", "gone"])
def test_it_outlives_its_files_and_says_that_they_have_changed(built, change, caplog):
    build_all(built / "experiment.yaml")
    sumsift.export("experiment.yaml", "with+top", "before")
    assert "have changed" not in caplog.text
    if change == "grown":
        (built / "pool" / "new.jsonl").write_text('{"document": "A new text.", "summary": "New."}')
    else:
        shutil.rmtree(built / "pool")
    assert weights(sumsift.export("experiment.yaml", "with+top", "after")) == weights(
        built / "before"
    )
    assert "Its files have changed" in caplog.text
    cli("report experiment.yaml")


def test_a_run_of_the_last_release_keeps_its_selection_by_the_removed_scorer(built, home):
    scorer = {"kind": "embedding", "method": "neighbours"}
    build_all(write_experiment(built, {"selections.top.scorer": scorer}))
    (home / "store/runs/small.json").unlink()  # 0.1 wrote none
    keys = home / "store/last-keys/small.json"
    keys.write_text(keys.read_text().replace("rank/embedding", "rank/embedding-1a2b3c"))
    cli("report experiment.yaml -o report.html")
    assert "20 pairs, scorer embedding" in (built / "report.html").read_text(encoding="utf-8")


def test_an_edit_refuses_what_it_would_make_untrue(built):
    write_experiment(built, {"selections.top.n": 10})
    for line in ("report experiment.yaml", "export experiment.yaml --system with+top -o model"):
        assert "changed since its last run: selections/top" in cli(line, status=2)
    assert not (built / "model").exists()
    cli("export experiment.yaml --system alone -o model")


def test_a_namesake_with_other_pairs_gets_none_of_its_results(built):
    (other := built / "other").mkdir()
    write_corpora(other)
    file = write_experiment(other)
    (other / "target.csv").write_text("document,summary\nA public text.,Public.\n")
    for line in (f"report {file}", f"export {file} --system alone -o model"):
        assert "its last run read other files" in cli(line, status=2)


def test_a_newer_record_is_refused(home):
    file = home / "store" / "runs" / "small.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"format_version": 99}))
    assert "Upgrade sumsift" in cli("report experiment.yaml", status=2)


def test_export_fills_the_working_folder_and_keeps_its_permissions(built, monkeypatch):
    (out := built / "mine").mkdir(mode=0o700)
    monkeypatch.chdir(out)
    sumsift.export(built / "experiment.yaml", "alone", ".")
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    assert weights(out)
    assert not list(out.glob(".*"))


def test_export_clears_what_a_killed_one_left_and_refuses_a_folder_in_use(built):
    with drafting(built / "model") as draft:
        with pytest.raises(sumsift.InputError, match="another command is writing"):
            sumsift.export("experiment.yaml", "alone", "model")
        left = draft.relative_to(built)
    left.mkdir(parents=True)
    (left / "model.safetensors").write_bytes(b"half")
    assert weights(sumsift.export("experiment.yaml", "alone", "model")) != b"half"
    assert not list(built.glob("model/.*"))
