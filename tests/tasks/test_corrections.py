"""`data.corrections`: pairs that are always trained on, and move no held-out document."""

import polars as pl
import pytest
from small_experiment import build_all, write_experiment
from tiny_seq2seq import WORDS, make_pairs, make_tiny

from sumsift.corpus.shards import read_records, shards_in
from sumsift.storage.store import Store
from sumsift.tasks.refit import refitted
from sumsift.tasks.scheduler import Scheduler


def test_they_replace_a_pair_escape_repair_and_never_leak_a_held_out_document(tmp_path, home):
    documents = [" ".join(it for it, _ in make_pairs(5, seed)) for seed in range(40)]
    pl.DataFrame({"document": documents, "summary": "ant bee"}).write_csv(tmp_path / "a.csv")
    changes = {
        "seeds": [1],
        "data": {"target": "a.csv", "split": {"validation": 0.2, "test": 0.2}},
        "selections": {},
        "models": {"quoting": {"kind": "extract"}},
        "systems": {"own": {"model": "quoting", "train_on": ["target"], "repair": True}},
    }

    def pairs(stage):
        return dict(read_records(*shards_in([built[stage].folder]))["document", "summary"].rows())

    graph, built = build_all(write_experiment(tmp_path, changes))
    before = {split: pairs(stage) for split, stage in graph.splits.items()}
    trained, judged, tested = (next(iter(rows)) for rows in before.values())
    learnt = {trained.upper(): "cat", "a new note": "It cost 40 pounds."}
    corrections = learnt | {f"{judged} yak": "near copy", tested: "test copy"}
    rows = pl.DataFrame(list(corrections.items()), ["document", "summary"], orient="row")
    rows.write_csv(tmp_path / "b.csv")

    graph, built = build_all(write_experiment(tmp_path, changes | {"data.corrections": "b.csv"}))
    assert [pairs(graph.splits[it]) for it in before][1:] == list(before.values())[1:]
    del before["train"][trained]
    assert pairs(graph.repair) == before["train"] | learnt

    scheduler = Scheduler(Store(home))
    scheduler.artifacts.update(built)
    refitted(graph.runs["own"][0], graph, scheduler, ["validation"])
    built = scheduler.artifacts
    refit = set(pairs("refit/own/seed-1/correct").values())
    assert refit == {"ant bee", "near copy", *learnt.values()}


@pytest.mark.parametrize(("epochs", "again"), [(1, False), (0.5, True)])
def test_a_refit_repeats_them_only_if_training_may_have_missed_them(tmp_path, home, epochs, again):
    pl.DataFrame(make_pairs(30), ["document", "summary"], orient="row").write_csv(
        tmp_path / "a.csv"
    )
    (tmp_path / "b.csv").write_text("document,summary\nyak yak ant,owl owl\n")
    make_tiny(tmp_path / "t5", "t5", [WORDS])
    changes = {
        "seeds": [1],
        "data": {
            "target": "a.csv",
            "corrections": "b.csv",
            "split": {"validation": 0.2, "test": 0.2},
        },
        "selections": {},
        "models": {"t5": {"kind": "seq2seq", "pretrained": "t5", "epochs": epochs}},
        "systems": {"own": {"model": "t5", "train_on": ["target"]}},
    }
    graph, built = build_all(write_experiment(tmp_path, changes))
    scheduler = Scheduler(Store(home))
    scheduler.artifacts.update(built)
    refitted(graph.runs["own"][0], graph, scheduler)
    assert scheduler.artifacts["refit/own/seed-1/correct"].stats["corrections"] == again
