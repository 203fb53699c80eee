"""A new name or a new version outdates only what it changes."""

import polars as pl
import pytest
from small_experiment import build_all, write_experiment

from sumsift.corpus.shards import read_records, shards_in
from sumsift.experiment.data import Data
from sumsift.selection.guards import Guards
from sumsift.settings import checked
from sumsift.storage.store import Store
from sumsift.tasks import build
from sumsift.tasks.actions.data import Ingest, Split
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.stage import Stages


def rows_of(artifact):
    return read_records(*shards_in([artifact.folder]))


def test_renaming_the_target_retrains_nothing_and_keeps_the_sample(built):
    limited = {"evaluation.limit": 4}
    _, before = build_all(write_experiment(built, limited))
    (built / "target.csv").rename(built / "renamed.csv")
    renamed = write_experiment(built, limited | {"data.target": "renamed.csv"})
    _, after = build_all(renamed)
    trained = [name for name in after if name.startswith("train/")]
    assert len(trained) == 6
    assert not any(after[name].built_now for name in trained)
    old, new = rows_of(before["sample/test"]), rows_of(after["sample/test"])
    assert new.equals(old.with_columns(source=pl.lit("renamed")))

    rows = pl.read_csv(built / "renamed.csv")
    rows.with_columns(pl.col("summary") + " Now.").write_csv(built / "renamed.csv")
    assert build_all(renamed)[1]["train/alone/seed-1"].built_now


def splits_of(target, home):
    stages = Stages()
    graph = DataGraph(checked(Data, {"target": target}), Guards(), stages)
    for split in ("train", "validation", "test"):
        graph.split(split)
    return dict(build.build_all(stages, Store(home)))


def write_pairs(path, numbers, summary="Gist"):
    path.parent.mkdir(exist_ok=True)
    pl.DataFrame({"text": [f"Note {n}." for n in numbers], "summary": summary}).write_csv(path)


@pytest.mark.parametrize(
    ("summary", "beside", "rebuilt"),
    [("Gist", "more", set()), ("['Gist']", "more", {"ingest"}), ("Gist", "test", {"split"})],
)
def test_only_what_an_earlier_version_got_wrong_is_built(
    tmp_path, home, monkeypatch, summary, beside, rebuilt
):
    write_pairs(tmp_path / "c/notes.csv", range(100), summary)
    write_pairs(tmp_path / f"c/{beside}.csv", range(100, 130))
    with monkeypatch.context() as patch:
        for action in (Ingest, Split):
            patch.setattr(action, "version", action.earlier_version)
        splits_of(tmp_path / "c", home)
    artifacts = splits_of(tmp_path / "c", home)
    assert {name.split("/")[0] for name, it in artifacts.items() if it.built_now} == rebuilt


def test_a_test_file_is_the_whole_test_split(tmp_path, home, caplog):
    for name, numbers in {"notes": range(200), "test": range(200, 230), "ca_test": [999]}.items():
        write_pairs(tmp_path / f"c/{name}.csv", numbers)
    rows = {name: it.stats["rows"] for name, it in splits_of(tmp_path / "c", home).items()}
    assert (rows["split/test"], rows["split/train"] + rows["split/validation"]) == (30, 200)
    assert "ca_test.csv is left out of the target" in caplog.text
