"""All that the tests here know of sumsift's internal modules. No other file here imports one."""

from sumsift.experiment.load import load_experiment
from sumsift.storage.store import Store
from sumsift.tasks.build import build
from sumsift.tasks.graph import Graph
from sumsift.tasks.stage import Action


def kinds_of_stage():
    return set(Action.built_in)


def built_stages(experiment, home):
    """Each stage's name, the stages that it reads, its settings, its folder and its facts."""
    artifacts, store = {}, Store(home, None)
    for name, stage in Graph(load_experiment(experiment)).stages.items():
        built = artifacts[name] = build(stage, artifacts, store)
        yield name, stage.needs, built.manifest.recipe.settings, built.folder, built.stats


def without_bf16(monkeypatch):
    """Sample candidates as the machine did that wrote the releases' summaries."""
    monkeypatch.setattr("sumsift.networks.device.computes_in_bf16", lambda device: False)
