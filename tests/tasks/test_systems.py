"""Every kind of system, through the whole graph."""

import json

import polars as pl
import pytest
from small_experiment import build_all, write_experiment
from tiny_seq2seq import make_tiny
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import sumsift
from sumsift.core.errors import InputError
from sumsift.corpus.shards import read_records, shards_in
from sumsift.experiment.load import load_experiment
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.export import export
from sumsift.tasks.outputs.records import record_of
from sumsift.tasks.outputs.results import gather
from sumsift.tasks.plan import check_experiment


def rows_of(artifact):
    return read_records(*shards_in([artifact.folder]))


def predictions_of(artifact):
    return pl.read_parquet(artifact.folder / "predictions.parquet")["prediction"].to_list()


def test_a_random_selection_is_drawn_afresh_for_each_seed(built):
    _, artifacts = build_all(write_experiment(built, {"selections.top.scorer": "random"}))
    first, second = (rows_of(artifacts[f"select/top/seed-{seed}"]) for seed in (1, 2))
    assert first.height == second.height == 20
    assert not first.equals(second)


def test_a_target_that_lies_in_the_pools_folder_is_no_part_of_the_pool(built):
    (built / "target.csv").rename(built / "pool" / "target.csv")
    graph = Graph(load_experiment(write_experiment(built, {"data.target": "pool/target.csv"})))
    assert len(graph.files["pool"]) == 3


def test_a_file_of_predictions_is_matched_by_id(built):
    given = pl.read_csv(built / "target.csv").select("id", prediction="summary").reverse()
    given.write_csv(built / "given.csv")
    file = write_experiment(built, {"systems.oracle": {"predictions": "given.csv"}})
    results = gather(*build_all(file))
    assert results.means.filter(system="oracle", metric="rouge2_f")["mean"].item() == 1
    assert results.differences.filter(system="oracle", metric="rouge1_f")["verdict"][0] == "helps"
    given.head(1).write_csv(built / "given.csv")
    with pytest.raises(InputError, match="has no prediction for"):
        build_all(file)


def test_the_best_seed_on_validation_is_exported_and_writes_what_was_evaluated(built, home):
    changes = {"seeds": [1, 2, 3], "models.tiny.decode": {"beams": 2, "min_tokens": 9}}
    graph, artifacts = build_all(write_experiment(built, changes))
    export(graph.experiment, "alone", built / "model", Store(home))
    run = graph.best_run("alone", artifacts)
    scores = [artifacts[each.validation].stats["means"]["rouge1_f"] for each in graph.runs["alone"]]
    assert len(set(scores)) > 1
    assert scores[run.seed - 1] == max(scores)
    assert f"this is {run.seed}" in (built / "model" / "README.md").read_text()

    rows_of(artifacts["split/test"]).write_parquet(built / "test.parquet")
    written = sumsift.summarize(built / "model", built / "test.parquet")
    assert written["prediction"].to_list() == predictions_of(artifacts[run.predictions])
    with pytest.raises(InputError, match="already exists"):
        export(graph.experiment, "alone", built / "model", Store(home))


def test_a_model_that_is_out_of_date_is_not_exported(built, home):
    graph = Graph(load_experiment(write_experiment(built, {"models.tiny.steps": 9})))
    with pytest.raises(InputError, match="sumsift run"):
        export(graph.experiment, "alone", built / "model", Store(home))
    assert not (built / "model").exists()


@pytest.mark.parametrize("architecture", ["bart", "t5"])
@pytest.mark.slow
def test_select_fine_tune_filter_and_scst(built, home, architecture):
    target = pl.read_csv(built / "target.csv")
    make_tiny(built / "pretrained", architecture, [*target["document"], *target["summary"]])
    coverage = {"kind": "coverage", "tokeniser": "pretrained"}
    model = {"kind": "seq2seq", "pretrained": "pretrained", "steps": 4, "source_tokens": 20}
    scst = {"steps": 2, "accumulation": 1, "reward": {"kind": "coverage", "n": 1}}
    keep = {
        "metric": coverage,
        "column": "coverage_1",
        "at_least": {"bart": 0.65, "t5": 0.5}[architecture],
    }
    systems = {
        "as_it_is": {"model": "tiny", "train_on": []},
        "phases": {"model": "tiny", "train_on": [["top"], ["target"]]},
        "filtered": {"model": "tiny", "train_on": ["target"], "keep": keep},
        "faithful": {"from": "phases", "from_seed": 1, "scst": scst},
    }
    changes = {"models.tiny": model, "systems": systems, "evaluation.metrics": ["rouge", coverage]}
    graph, artifacts = build_all(write_experiment(built, changes))

    assert graph.stages["scst/faithful/seed-2"].inputs["start"] == ["train/phases/seed-1"]
    kept = artifacts["filter/filtered/target"].stats["rows"]
    assert 0 < kept < artifacts["split/train"].stats["rows"]
    assert artifacts["train/filtered/seed-1"].stats["pairs"] == kept
    results = gather(graph, artifacts)
    assert set(results.means.filter(metric="coverage_4")["system"]) == {
        "lead",
        "commonest",
        "references",
        *systems,
    }
    assert any("longer than a model reads" in note for note in results.notes)
    logged = record_of(graph.runs["faithful"][0], graph, artifacts).curve[-1]
    assert {"sample_reward", "baseline_reward", "rl_loss", "mle_loss", "sample_tokens"} <= set(
        logged
    )

    export(graph.experiment, "faithful", built / "model", Store(home))
    source = AutoTokenizer.from_pretrained(built / "model")("The council", return_tensors="pt")
    assert AutoModelForSeq2SeqLM.from_pretrained(built / "model").generate(**source).numel() > 1
    for file in [*(built / "model").glob("*.*"), *home.glob("store/*/current.json")]:
        assert json.dumps(str(built))[1:-1].encode() not in file.read_bytes(), file


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"selections.top.n": 121}, "asks for 121 rows, but the pool has only 120"),
        ({"data.target": "missing.csv"}, "does not exist"),
        ({"data.target": {"path": "target.csv", "summary": "tldr"}}, "no column 'tldr'"),
        ({"data.target": {"path": "target.csv", "summary": ""}}, "has no summaries"),
        ({"models.tiny": {"kind": "seq2seq", "pretrained": "./missing"}}, "no such folder"),
        ({"evaluation.metrics": [{"kind": "pll", "model": "./missing"}]}, "no such folder"),
    ],
)
def test_mistakes_are_found_before_any_work(built, tmp_path, changes, message):
    store = Store(tmp_path / "new")
    with pytest.raises(InputError, match=message):
        check_experiment(Graph(load_experiment(write_experiment(built, changes))), store)
    assert not (store.home / "store").exists()


def test_reading_the_graph_changes_nothing_and_no_key_names_a_module(built):
    graph, artifacts = build_all(built / "experiment.yaml")
    gather(graph, artifacts)
    assert list(graph.stages) == list(artifacts)
    assert [(it.selection, it.size) for it in graph.selections] == [("top", 20)]
    assert not [name for name, it in artifacts.items() if "sumsift." in str(it.manifest.recipe)]
