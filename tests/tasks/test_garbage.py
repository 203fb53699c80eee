import pytest
from release.support import cli
from small_experiment import build_all, write_experiment

from sumsift.experiment.load import load_experiment
from sumsift.storage.store import Store
from sumsift.tasks.build import build
from sumsift.tasks.garbage import find_garbage, remove
from sumsift.tasks.graph import Graph
from sumsift.tasks.plan import plan

FEWER = {"systems": {"alone": {"model": "tiny", "train_on": ["target"]}}, "selections": {}}


@pytest.fixture
def store(built, home):
    return Store(home)


def graph_of(folder, changes=None):
    return Graph(load_experiment(write_experiment(folder, changes)))


def test_it_lists_and_only_on_request_removes_what_no_experiment_needs(built, store):
    build_all(write_experiment(built, FEWER))
    assert not find_garbage([graph_of(built)], store)
    before = store.backend.sizes("")
    assert "2 × train\n" in cli("gc")
    assert store.backend.sizes("") == before

    assert "Removed" in cli("gc --delete")
    assert all(step.artifact for step in plan(graph_of(built, FEWER), store))
    assert not find_garbage([graph_of(built, FEWER)], store)
    gone = {step.stage for step in plan(graph_of(built), store) if not step.artifact}
    assert "train/with+top/seed-1" in gone


def test_it_keeps_the_models_of_an_experiment_that_is_not_named_until_that_is_forgotten(
    built, store
):
    file = write_experiment(built, FEWER | {"name": "other"})
    build_all(file)
    assert "nothing to remove" in cli(f"gc {file} --delete")
    assert "has no experiment 'smal'" in cli("gc --forget smal --delete", status=2)
    assert "2 × train\n" in cli("gc --forget small --delete")
    assert all(step.artifact for step in plan(graph_of(built, FEWER), store))
    assert "latest run of: other." in cli("gc")


def test_it_keeps_a_refit_also_after_another_run(built, store):
    cli(f"export {built / 'experiment.yaml'} --system alone --refit -o {built / 'model'}")
    build_all(built / "experiment.yaml")
    assert not find_garbage([], store)


def test_a_grown_pool_does_not_cost_the_models_that_may_serve_again(built, store):
    (built / "pool" / "new.jsonl").write_text('{"document": "A new text.", "summary": "New."}')
    assert not find_garbage([graph_of(built)], store)


def test_a_replaced_build_goes_unless_its_key_is_locked(built, store):
    graph, artifacts = build_all(write_experiment(built))
    old = artifacts["select/top"]
    new = build(graph.stages["select/top"], artifacts, store, "a rerun")
    garbage = find_garbage([graph], store)
    with store.backend.locked(old.key):
        assert remove(garbage, store) == []
    assert len(remove(garbage, store)) == 1
    assert not old.folder.exists()
    assert store.find(old.key).folder == new.folder


def test_plan_names_damage_and_a_rebuild_outdates_nothing(built, store, home):
    graph, artifacts = build_all(write_experiment(built))
    [weights] = artifacts["train/alone/seed-1"].folder.glob("*.safetensors")
    for file in (weights, home / "store" / "last-keys" / "small.json"):
        file.write_bytes(bytes(file.stat().st_size))
    reasons = {step.stage: step.reason for step in plan(graph, store)}
    assert reasons["train/alone/seed-1"] == f"damaged: {weights.name} has changed"
    _, artifacts = build_all(write_experiment(built))
    assert [name for name, found in artifacts.items() if found.built_now] == ["train/alone/seed-1"]
    assert not find_garbage([graph], store)
