"""Stages that fail for lack of memory or disk."""

import pickle
import traceback
import weakref

import cloudpickle
import pytest
import torch
from prefect.logging import disable_run_logger
from small_experiment import write_corpora, write_experiment

from sumsift.api import graph_of
from sumsift.cli.experiments import print_outcome
from sumsift.core.errors import DiskFullError
from sumsift.flows.experiment import run_experiment
from sumsift.storage.store import Store
from sumsift.tasks.outcome import Outcome
from sumsift.tasks.prefect_tasks import build_request, build_stage
from sumsift.tasks.retries import is_transient
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.stage import Action, Stage

weights = []


class Greedy(Action):
    def run(self, job):
        model = torch.nn.Linear(2, 2)
        optimiser = torch.optim.SGD(model.parameters())
        optimiser.cycle = optimiser
        weights.append(weakref.ref(model.weight))

        def step():
            raise torch.OutOfMemoryError(f"no room for {optimiser.defaults['lr']}")

        try:
            step()
        except RuntimeError as error:
            raise RuntimeError("the step failed") from error


def test_a_stored_error_keeps_its_text_and_frees_the_model(home):
    torch.optim.SGD(torch.nn.Linear(1, 1).parameters())  # torch's own imports keep their callers
    with disable_run_logger(), pytest.raises(RuntimeError, match="the step failed") as raised:
        build_stage.fn(Stage(name="train", action=Greedy()), {}, Store(home), None)
    assert weights.pop()() is None
    text = "".join(traceback.format_exception(raised.value))
    assert "in step" in text
    assert "OutOfMemoryError: no room" in text
    assert is_transient(raised.value)


def fail(message):
    raise RuntimeError(message)


def test_a_full_disk_is_named_and_ends_the_run_if_it_stays_full(
    tmp_path, home, capsys, monkeypatch
):
    write_corpora(tmp_path)
    scheduler = Scheduler(Store(home))
    scheduler.attempt("train/alone", [], lambda: fail("I/O error: No space left on device"))
    outcome = Outcome(graph_of(write_experiment(tmp_path)), tmp_path, failures=scheduler.failures)
    assert print_outcome(outcome) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "train/alone failed: the disk that holds" in line

    monkeypatch.setattr("sumsift.core.disk._free_bytes", lambda place: 0)
    with pytest.raises(DiskFullError, match=str(home)):
        scheduler.attempt("train/lead", [], lambda: fail("an error that says nothing of disks"))


def test_the_printed_command_is_quoted(tmp_path, home, capsys):
    write_corpora(tmp_path)
    graph = graph_of(write_experiment(tmp_path, {"name": "my notes"}))
    outcome = Outcome(graph, tmp_path)
    outcome.mlflow_experiment = "1"
    print_outcome(outcome)
    assert capsys.readouterr().out.endswith("sumsift ui 'my notes'\n")


@pytest.mark.parametrize("sent", [run_experiment, build_request], ids=["flow", "task"])
def test_what_dask_is_sent_can_be_pickled(sent):
    assert pickle.loads(cloudpickle.dumps(sent)).name == sent.name
