"""`first`, choices on validation, reranking and refitting, with tiny real models."""

import json
import re

import polars as pl
import pytest
from small_experiment import TINY, build_all, write_experiment
from tiny_seq2seq import make_pairs, make_tiny

import sumsift
from sumsift.experiment.load import load_experiment
from sumsift.report import terminal
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.history import last_keys
from sumsift.tasks.last_run import last_run
from sumsift.tasks.outputs.report import write_report
from sumsift.tasks.outputs.results import gather

ADAPTED = {"model": "tiny", "first": ["top"], "train_on": ["target"]}

pytestmark = pytest.mark.slow


def built_now(artifacts, prefix):
    return [name for name, it in artifacts.items() if it.built_now and name.startswith(prefix)]


@pytest.fixture
def words(tmp_path):
    """Changes that give the small experiment a task which a tiny BART learns in seconds."""
    pairs = make_pairs(160)
    pl.DataFrame(pairs, ["document", "summary"], orient="row").write_csv(tmp_path / "target.csv")
    make_tiny(tmp_path / "bart", "bart", [document for document, _ in pairs])
    bart = {"kind": "seq2seq", "pretrained": "bart", "steps": 100, "learning_rate": 0.005}
    return {
        "seeds": [1],
        "data.pool": [],
        "selections": {},
        "models.tiny": bart | {"dropout": False, "precision": "fp32", "decode": {"beams": 1}},
        "systems": {"alone": {"model": "tiny", "train_on": ["target"]}},
    }


def test_first_makes_one_pass_and_leaves_the_target_all_its_updates(built):
    graph, artifacts = build_all(write_experiment(built, {"seeds": [1], "systems.a": ADAPTED}))
    first, then = artifacts["first/a/seed-1"], artifacts["train/a/seed-1"]
    alone = artifacts["train/alone/seed-1"]
    assert (first.stats["steps"], first.stats["pairs_seen"]) == (2, 20)
    assert then.manifest.recipe.settings == alone.manifest.recipe.settings
    assert then.manifest.recipe.inputs == alone.manifest.recipe.inputs | {
        "start": [first.manifest.digest]
    }
    assert then.manifest.digest != alone.manifest.digest
    assert graph.experiment.baseline == "alone"

    longer = ADAPTED | {"first": {"train_on": "top", "steps": 5, "learning_rate": 0.01}}
    _, artifacts = build_all(write_experiment(built, {"seeds": [1], "systems.a": longer}))
    assert artifacts["first/a/seed-1"].stats["steps"] == 5


def test_a_sweep_of_first_shares_the_plain_model_and_lists_both_phases(built):
    changes = {"seeds": [1], "selections.top.n": [10, 20], "systems.with+top": ADAPTED}
    graph, artifacts = build_all(write_experiment(built, changes))
    assert artifacts["train/with+top/n-0/seed-1"].key == artifacts["train/alone/seed-1"].key
    [sweep] = gather(graph, artifacts).recommendations
    assert [point["n"] for point in sweep.curve] == [0, 10, 20]
    assert graph.phases("train/with+top/n-20/seed-1") == [["select/top/n-20"], ["split/train"]]


def test_renaming_a_selection_changes_no_model(built):
    def training(name):
        changes = {
            "seeds": [1],
            "selections": {name: {"scorer": "kl", "n": 15}},
            "systems": {"mixed": {"model": "tiny", "train_on": ["target", name]}},
        }
        graph, artifacts = build_all(write_experiment(built, changes))
        return graph.stages["train/mixed/seed-1"], artifacts

    (_, before), (stage, after) = training("a"), training("z")
    assert before[stage.name].key == after[stage.name].key


def test_options_are_screened_chosen_reported_and_exported(tmp_path, words):
    # An opening that is always learnt, so that two tokens are clearly too few.
    pairs = pl.read_csv(tmp_path / "target.csv")
    opening = pl.format("ant bee cat dog {}", "summary")
    pairs.with_columns(summary=opening).write_csv(tmp_path / "target.csv")
    words["models.tiny"] |= {
        "learning_rate": [1e-6, 0.005, 1e-7, 1e30],
        "decode": {"beams": 1, "max_tokens": [2, 6]},
    }
    file = write_experiment(tmp_path, words)
    graph, artifacts = build_all(file)
    results = gather(graph, artifacts)
    rates, lengths = results.choices
    assert [point is None for point in rates.points] == [False, False, True, True]
    assert artifacts["train/alone/option-3/seed-1"].stats == {"skipped": True}
    assert (rates.option, lengths.option) == (1, 1)
    assert not [name for name in graph.stages if "option" in name and "/test" in name]
    assert any("Took learning_rate: 0.005" in str(block) for block in terminal.render(results))
    write_report(last_run(graph.experiment, Store(home())), tmp_path / "report.html")
    assert "dropped after a short trial" in (tmp_path / "report.html").read_text(encoding="utf-8")

    model = sumsift.export(file, "alone", tmp_path / "model")
    assert '"learning_rate": 0.005' in (model / "README.md").read_text(encoding="utf-8")
    assert json.loads((model / "decoding.json").read_bytes())["decode"]["max_tokens"] == 6


def test_reranking_is_a_stage_of_its_own_and_goes_with_the_export(tmp_path, words):
    words["models.tiny"]["steps"] = 30
    words["systems"]["careful"] = {"from": "alone", "rerank": {"candidates": 8, "metric": None}}
    file = write_experiment(tmp_path, words)
    graph, artifacts = build_all(file)
    assert built_now(artifacts, "train") == ["train/lead", "train/commonest", "train/alone/seed-1"]
    assert artifacts["rerank/careful/seed-1/test"].stats["changed"]

    test = pl.read_parquet(artifacts[graph.splits["test"]].folder / "part-*.parquet")
    model = sumsift.export(file, "careful", tmp_path / "model")
    evaluated = gather(graph, artifacts).documents.filter(system="careful")["prediction"]
    backwards = sumsift.summarize(model, test["document"].reverse().to_list())["prediction"]
    assert backwards.reverse().to_list() == evaluated.to_list()

    words["systems"]["careful"]["rerank"]["recall_weight"] = 2
    _, artifacts = build_all(write_experiment(tmp_path, words))
    assert built_now(artifacts, "rerank")
    assert not built_now(artifacts, ("train", "generate", "candidates"))


def test_a_refitted_model_goes_on_with_the_held_out_pairs(built):
    file = built / "experiment.yaml"
    card = sumsift.export(file, "alone", built / "model", refit=True) / "README.md"
    assert "learnt from the held-out pairs too" in card.read_text(encoding="utf-8")
    store = Store(home())
    keys = last_keys("small", store)
    [key] = (key for name, key in keys.items() if re.fullmatch(r"refit/alone/seed-\d", name))
    refit = json.loads((home() / "store" / key / "current.json").read_bytes())
    rows = {
        name: artifacts.stats["rows"]
        for name, artifacts in build_all(file)[1].items()
        if name.startswith("split/")
    }
    held_out = rows["split/validation"] + rows["split/test"]
    assert refit["facts"]["pairs"] == held_out + min(held_out, rows["split/train"])
    assert "start" in refit["recipe"]["inputs"]
    with pytest.raises(sumsift.InputError, match="cannot be refitted"):
        sumsift.export(file, "lead", built / "lead", refit=True)


def test_it_warns_of_a_diluted_target_and_of_a_loss_that_still_falls(built):
    changes = {
        "seeds": [1],
        "models.slow": TINY | {"learning_rate": 0.01, "coverage_share": 0},
        "systems.all": {"model": "slow", "train_on": ["target", "pool"]},
    }
    warnings = gather(*build_all(write_experiment(built, changes))).warnings
    [diluted] = [text for text in warnings if "small share" in text]
    assert "'all'" in diluted
    assert "with+top" not in diluted
    assert any("still improving" in text and "'all'" in text for text in warnings)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"systems.a": ADAPTED | {"first": ["tops"]}}, r"a\.first.*Did you mean 'top'"),
        ({"systems.a": ADAPTED | {"train_on": []}}, "'first' comes before train_on"),
        ({"models.tiny.learning_rate": []}, r"learning_rate\): the list is empty"),
        ({"models.tiny.learning_rate": [0.1, -1]}, r"learning_rate\): .*greater than 0"),
        ({"models.tiny.steps": list(range(1, 40))}, "over 32 options"),
        ({"systems.a": {"from": "a", "rerank": {}}}, "a 'model' of its own"),
        ({"systems.a": {"from": "alone", "rerank": {"metric": "rouge"}}}, "needs a reference"),
    ],
)
def test_a_mistake_is_named(tmp_path, changes, message):
    with pytest.raises(sumsift.InputError, match=message):
        Graph(load_experiment(write_experiment(tmp_path, changes)))


def test_scst_goes_on_from_an_untrained_model(tmp_path, words):
    words["systems"] = {
        "as_is": {"model": "tiny", "train_on": []},
        "s": {"from": "as_is", "scst": {}},
    }
    graph = Graph(load_experiment(write_experiment(tmp_path, words)))
    assert graph.stages["scst/s/seed-1"].inputs["start"] == ["train/as_is"]
