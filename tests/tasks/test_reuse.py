"""A new name outdates only what it changes."""

import polars as pl
import pytest
from small_experiment import build_all, write_experiment

from sumsift.core.settings import checked
from sumsift.corpus.shards import read_records, shards_in
from sumsift.experiment.data import Data
from sumsift.selection.guards import Guards
from sumsift.storage.store import Store
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.stage import Stages


def rows_of(artifact):
    return read_records(*shards_in([artifact.folder]))


@pytest.mark.slow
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
    return dict(zip(stages, Scheduler(Store(home)).obtain(stages, list(stages)), strict=True))


def write_pairs(path, numbers):
    path.parent.mkdir(exist_ok=True)
    pl.DataFrame({"text": [f"Note {n}." for n in numbers], "summary": "Gist"}).write_csv(path)


def test_a_test_file_is_the_whole_test_split(tmp_path, home, caplog):
    for name, numbers in {"notes": range(200), "test": range(200, 230), "ca_test": [999]}.items():
        write_pairs(tmp_path / f"c/{name}.csv", numbers)
    rows = {name: it.stats["rows"] for name, it in splits_of(tmp_path / "c", home).items()}
    assert (rows["split/test"], rows["split/train"] + rows["split/validation"]) == (30, 200)
    assert "ca_test.csv is left out of the target" in caplog.text
