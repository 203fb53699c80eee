import polars as pl
import pytest
from small_experiment import build_all, write_experiment

import sumsift
from sumsift.corpus.shards import read_records, shards_in
from sumsift.tasks.outputs.results import gather


def prose(name):
    return " ".join(f"{name}x{number} the ward" for number in range(12))


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    splits = ["train"] * 8 + ["validation"] * 2 + ["test"] * 2
    target = {f"t{number}": prose(f"t{number}") for number in range(12)}
    target["t0"] += f" {target['t11']}"
    pool = {f"p{number}": prose(f"p{number}") for number in range(6)}
    pool |= {"leak": target["t8"].upper(), "near leak": f"Updated: {target['t10']}"}
    pool |= {"twin": f"{pool['p0']} Ends."}
    for name, rows in [("target", target), ("pool", pool)]:
        frame = pl.DataFrame({"id": rows.keys(), "document": rows.values(), "summary": "the ward"})
        frame = frame.with_columns(split=pl.Series(splits)) if name == "target" else frame
        frame.write_csv(f"{name}.csv")


def experiment(folder, **changes):
    systems = {"all": {"model": "tiny", "train_on": ["target", "pool"]}}
    own = {"data.pool": "pool.csv", "seeds": [1], "selections.top.n": 6, "systems": systems}
    return build_all(write_experiment(folder, own | {"guards": {}} | changes))


def trained_on(graph, artifacts):
    folders = [
        artifacts[name].folder for name in graph.stages["train/all/seed-1"].inputs["phase_1"]
    ]
    return set(read_records(*shards_in(folders))["id"])


@pytest.mark.parametrize(
    "options", [{}, {"scorer": "random"}, {"take": "bottom"}, {"match": "length"}]
)
def test_a_selection_has_no_leak_and_no_duplicate(options, caplog):
    chosen = set(sumsift.select("pool.csv", "target.csv", 6, **options)["id"])
    assert chosen - {"p0", "twin"} == {"p1", "p2", "p3", "p4", "p5"}
    assert "1 (copy of a validation or test document), 1 (near copy" in caplog.text
    assert "1 of the target's test documents have a copy in its train split" in caplog.text


def test_each_guard_has_its_switch(caplog):
    with pytest.raises(sumsift.InputError, match=r"only 6 rows.*--keep-duplicates"):
        sumsift.select("pool.csv", "target.csv", 7)
    caplog.clear()
    guards = {"duplicates": False, "overlap": False}
    assert {"p0", "twin"} < set(sumsift.select("pool.csv", "target.csv", 7, guards=guards)["id"])
    assert "train split" not in caplog.text
    assert "leak" in sumsift.select("pool.csv", "target.csv", 8, guards={"leaks": False})["id"]


def test_the_whole_pool_is_guarded_too_and_the_copies_are_listed(tmp_path):
    graph, artifacts = experiment(tmp_path)
    assert {"leak", "near leak", "twin"} & trained_on(graph, artifacts) == {"twin"}
    gather(graph, artifacts).write(tmp_path / "out")
    leaks, overlap = (pl.read_csv(f"out/{name}.csv") for name in ("leaks", "overlap"))
    assert leaks.select("id", "copy_of").rows() == [("leak", "t8"), ("near leak", "t10")]
    assert overlap.select("id", "split", "copy_of", "copy_in").rows() == [
        ("t11", "test", "t0", "train")
    ]

    graph, artifacts = experiment(tmp_path, guards={"leaks": False})
    assert "leak" in trained_on(graph, artifacts)
    gather(graph, artifacts).write(tmp_path / "out")
    assert not (tmp_path / "out" / "leaks.csv").exists()


def test_a_guard_that_drops_much_names_its_switch(caplog):
    sumsift.select("pool.csv", "target.csv", 6, guards={"leaks": False})
    assert "--keep-leaks" not in caplog.text
    pl.DataFrame({"document": [f"{prose('t8')} {n}" for n in "abc"]}).write_csv("copies.csv")
    sumsift.select(["pool.csv", "copies.csv"], "target.csv", 6)
    assert "--keep-leaks" in caplog.text
    assert "--keep-duplicates" not in caplog.text
    sumsift.select(
        ["pool.csv", "copies.csv"], "target.csv", 8, take="bottom", guards={"leaks": False}
    )
    assert "--keep-duplicates" in caplog.text
