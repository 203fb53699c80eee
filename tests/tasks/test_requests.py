"""Stages that another process builds, and errors that are worth another attempt."""

import pytest
from small_experiment import ROOT, build_all, write_experiment

from sumsift.core.errors import InputError, UnavailableError
from sumsift.core.settings import checked
from sumsift.experiment.load import load_experiment
from sumsift.storage.store import Store
from sumsift.tasks import retries
from sumsift.tasks.graph import Graph
from sumsift.tasks.request import StageRequest
from sumsift.tasks.stage import Stage


@pytest.mark.parametrize("file", sorted(ROOT.glob("experiments/*.yaml")), ids=lambda it: it.stem)
def test_every_stage_of_a_shipped_experiment_survives_json(file):
    experiment = load_experiment(file)
    data = load_experiment(ROOT / "experiments" / "demo.yaml").data
    for stage in Graph(experiment.model_copy(update={"data": data})).stages.values():
        if stage.action.placement != "gpu":
            continue
        sent = stage.model_dump(mode="json", by_alias=True)
        assert checked(Stage, sent).model_dump(mode="json", by_alias=True) == sent


def test_a_worker_refuses_a_request_that_it_would_build_otherwise(built, home, tmp_path):
    graph, artifacts = build_all(write_experiment(built))
    models = [name for name, stage in graph.stages.items() if stage.action.placement == "gpu"]
    assert {name.split("/")[0] for name in models} == {"train", "generate"}
    assert not [name for name in models if "lead" in name]

    request = StageRequest.of(graph.stages[models[0]], artifacts, Store(home), built, None)
    assert request.build() == artifacts[models[0]]
    with pytest.raises(InputError, match="another version"):
        request.model_copy(update={"key": "0" * 32}).build()
    with pytest.raises(InputError, match="same store"):
        request.model_copy(update={"store": str(tmp_path / "elsewhere")}).build()


@pytest.mark.parametrize(
    ("error", "attempts"),
    [(UnavailableError, 4), (TimeoutError, 4), (RuntimeError, 4), (InputError, 1), (KeyError, 1)],
)
def test_only_a_transient_error_is_tried_again(error, attempts):
    waits = []

    def fail():
        raise error

    with pytest.raises(error):
        retries.with_retries(fail, waits.append)
    assert waits == [2, 8, 32][: attempts - 1]
