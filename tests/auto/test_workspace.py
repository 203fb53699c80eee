"""What `train` does when it is given the same output again."""

import shutil

import polars as pl
import pytest
from ruamel.yaml import YAML

from sumsift import InputError
from sumsift.auto.contest import Standing
from sumsift.auto.corrections import add_corrections
from sumsift.auto.workspace import Workspace
from sumsift.core.folders import drafting
from sumsift.core.settings import checked
from sumsift.experiment.data import Data


@pytest.fixture
def opened(tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def workspace(out="model", minutes=5):
        data = checked(Data, {"target": "notes.csv"})
        return Workspace.open(tmp_path / out, home, data, {"minutes": minutes})

    return workspace


def trained(workspace, card="A card.", weights="old.bin"):
    workspace.write_experiment({}, {"systems": {"extract": {}, "rewrite": {}}}, "pairs")
    with drafting(workspace.out) as draft:
        draft.mkdir()
        (draft / "README.md").write_text(card)
        (draft / weights).touch()
        workspace.deliver(draft)
    return workspace


def test_outputs_of_one_name_share_nothing(opened):
    names = [opened(out).folder.name for out in ("clinic/model", "public/model", "a/clinic/model")]
    assert len(set(names)) == 3
    assert names[0].startswith("clinic-model-")


def test_other_pairs_get_a_new_recipe_but_never_over_the_users_edits(opened):
    trained(opened())
    assert opened().has_recipe_for("pairs")
    assert not opened().has_recipe_for("other pairs")
    opened().file.write_text("seeds: [1, 2]")
    assert opened().has_recipe_for("pairs")
    with pytest.raises(InputError, match="you may have edited"):
        opened().has_recipe_for("other pairs")


def test_a_new_model_replaces_the_old_and_loses_nothing_of_the_users(opened):
    out = trained(opened()).out
    (out / "notes.txt").touch()
    (out / "README.md").write_text("My own words.")
    trained(opened())
    assert (out / "README.md").read_text() == "My own words."

    workspace = trained(opened(), "Another card.", "new.bin")
    assert {file.name for file in out.iterdir()} == {"README.md", "new.bin", "notes.txt"}
    assert (out / "README.md").read_text() == "Another card."
    [kept] = workspace.folder.glob("README-*.md")
    assert kept.read_text() == "My own words."


def test_other_flags_are_refused_until_the_recipe_is_deleted(opened):
    file = trained(opened()).file
    with pytest.raises(InputError, match=r"other settings \(minutes\)"):
        opened(minutes=6)
    file.unlink()
    out = trained(opened(minutes=6), weights="new.bin").out
    assert {file.name for file in out.iterdir()} == {"README.md", "new.bin"}


def test_a_style_is_written_into_the_recipe_beside_the_users_edits(opened):
    trained(opened()).set_style("extract")
    assert YAML().load(opened().file)["evaluation"]["choose_from"] == ["extract"]
    assert not opened().is_edited
    opened().file.write_text("# mine\nsystems: {plain: {}}\nevaluation: {choose_from: [extract]}")
    opened().set_style("rewrite")
    assert opened().file.read_text().startswith("# mine")
    assert YAML().load(opened().file)["evaluation"]["choose_from"] == ["plain"]
    assert opened().is_edited
    with pytest.raises(InputError, match="no system for --style extract"):
        opened().set_style("extract")


def standing(score, pairs=range(20), is_reliable=True):
    scores = {str(pair): score + pair % 3 / 10 * score for pair in pairs}
    return Standing(system="rewrite", is_reliable=is_reliable, column="rouge1_f", scores=scores)


def test_only_a_clearly_worse_model_is_kept_out_of_the_folder():
    holder = standing(0.4)
    assert "clearly worse" in standing(0.3, range(5, 40)).loss_to(holder)
    assert standing(0.4).loss_to(holder) is standing(0.5).loss_to(holder) is None
    assert standing(0.1, range(15, 40)).loss_to(holder) is None
    assert "cannot" in standing(0.1, range(15, 40), is_reliable=False).loss_to(holder)
    unsure = standing(0.4, is_reliable=False)
    unsure.scores["0"] = 0
    assert "cannot" in unsure.loss_to(holder)


def test_a_recipe_that_lacked_a_model_is_made_again(opened):
    opened().write_experiment({}, {"seeds": [1]}, "pairs", is_reduced=True)
    assert not opened().has_recipe_for("pairs")


def corrected(workspace, *sheets):
    rows = (pl.DataFrame({"document": list(it), "summary": list(it.values())}) for it in sheets)
    add_corrections(workspace.corrections, [it.with_columns(sheet=pl.lit("a")) for it in rows])
    return dict(pl.read_ndjson(workspace.corrections)["document", "summary"].rows())


def test_corrections_add_up_and_the_latest_of_a_document_stays(opened):
    trained(opened())
    corrected(opened(), {"one": "a", "two": "b"})
    assert not opened().has_recipe_for("pairs")
    assert YAML().load(trained(opened()).file)["data"]["corrections"] == "corrections.jsonl"
    corrected(opened(), {"two": "b", "one": "a"})
    assert opened().has_recipe_for("pairs")
    corrected(opened(), {"Two": "c"}, {"three": "d"})
    assert corrected(opened()) == {"one": "a", "Two": "c", "three": "d"}


def test_corrections_join_an_edited_recipe_and_can_be_withdrawn(opened):
    trained(opened()).file.write_text("# mine\ndata: {corrections: own.csv}")
    corrected(opened(), {"one": "a"})
    assert opened().has_recipe_for("pairs")
    opened().name_corrections()
    assert (
        opened().file.read_text() == "# mine\ndata: {corrections: [own.csv, corrections.jsonl]}\n"
    )
    opened().corrections.write_text("\n")
    add_corrections(opened().corrections, [])
    opened().name_corrections()
    assert YAML().load(opened().file)["data"] == {"corrections": ["own.csv"]}


def test_a_new_model_of_other_data_in_the_same_place_does_not_learn_them(opened, home):
    workspace = trained(opened())
    corrected(workspace, {"one": "a"})
    shutil.rmtree(workspace.out)
    assert opened().corrections.exists()
    Workspace.open(workspace.out, home, checked(Data, {"target": "other.csv"}), {"minutes": 5})
    assert not workspace.corrections.exists()
    assert list(workspace.folder.glob("corrections-*.jsonl"))
