import socket
import sqlite3
from dataclasses import replace

import pytest
from mlflow import MlflowClient

from sumsift.core.errors import InputError, UnavailableError
from sumsift.storage.locations import tracking_uri
from sumsift.storage.mlflow.tracking import Record, Tracker, view_link
from sumsift.storage.store import Store

RECORD = Record(
    identity="abc",
    name="system/seed-1",
    parameters={"system": "system", "seed": 1},
    curve=[{"step": 1, "loss": 2.0}, {"step": 2, "loss": 1.0, "validation_loss": None}],
    metrics={"rouge1_f": 0.3},
    samples={"prediction": ["text"]},
)

pytestmark = pytest.mark.slow


def test_nothing_is_logged_twice(home):
    tracker = Tracker(Store(home), "study")
    run_id, client = tracker.log(RECORD), MlflowClient(tracking_uri(home))
    assert tracker.log(replace(RECORD, metrics={"rouge1_f": 0.3, "pll": -2.0})) == run_id
    points = {name: client.get_metric_history(run_id, name) for name in ("loss", "rouge1_f", "pll")}
    assert {name: len(found) for name, found in points.items()} == {
        "loss": 2,
        "rouge1_f": 1,
        "pll": 1,
    }
    assert [file.path for file in client.list_artifacts(run_id)] == ["predictions.json"]

    client.update_run(run_id, status="RUNNING")  # as if its logging had been killed
    again = tracker.log(RECORD)
    [run] = client.search_runs([client.get_experiment_by_name("study").experiment_id])
    assert (run.info.run_id, run.info.status) == (again, "FINISHED")
    assert client.get_run(run_id).info.status == "KILLED"


def test_only_our_own_old_runs_are_taken_for_cut_off(home):
    tracker = Tracker(Store(home), "study")
    experiment, client = tracker.open(), MlflowClient(tracking_uri(home))
    ours = {"sumsift.identity": "of settings that have since changed"}
    client.create_run(experiment, start_time=1, tags=ours, run_name="cut off")
    client.create_run(experiment, tags=ours, run_name="being logged")
    client.create_run(experiment, start_time=1, run_name="the user's own")
    tracker.mark_current({}, ["rouge1_f"])
    left = {run.info.run_name for run in client.search_runs([experiment])}
    assert left == {"being logged", "the user's own"}


def test_a_run_keeps_no_stored_verdict_beside_its_finding(home):
    tracker = Tracker(Store(home), "study")
    run_id = tracker.log(RECORD)
    tracker.mark_current({run_id: {"verdict": "no difference found"}}, ["rouge1_f"])
    tracker.mark_current({run_id: {"finding": "helps"}}, ["rouge1_f"])
    tags = MlflowClient(tracking_uri(home)).get_run(run_id).data.tags
    assert (tags["finding"], tags.get("verdict")) == ("helps", None)


def test_text_is_taken_out_and_put_back(home):
    tracker = Tracker(Store(home), "study")
    for samples, files in [(RECORD.samples, 1), (None, 0), (RECORD.samples, 1)]:
        tracker.log(replace(RECORD, samples=samples))
        assert len(list(home.glob("mlflow-artifacts/**/*.json"))) == files


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
def test_a_password_is_never_shown(home, monkeypatch, scheme):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"{scheme}://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}/mlflow"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        with pytest.raises(UnavailableError) as raised:
            Tracker(Store(home), "study").open()
    assert "hunter2" not in str(raised.value) + view_link(address, "1")
    assert raised.value.__suppress_context__


def test_a_database_of_a_newer_mlflow_is_named_and_left_as_it_is(home, tmp_path):
    Tracker(Store(home), "study").open()
    other = tmp_path / "other"  # MLflow checks an address once in a process
    other.mkdir()
    database = other / "mlflow.db"
    with sqlite3.connect(database) as copy:
        sqlite3.connect(home / "mlflow.db").backup(copy)
        copy.execute("update alembic_version set version_num = 'of_the_future'")
    before = database.read_bytes()
    with pytest.raises(InputError, match=r"mlflow\.db was written by another version of MLflow"):
        Tracker(Store(other), "study").open()
    assert database.read_bytes() == before


def test_names_that_mlflow_refuses_are_logged_under_similar_ones(home):
    names = ["selection.समाचार.n", "selection.समीचार.n", "a//b", "..", "x" * 300, "日本語"]
    record = replace(RECORD, parameters=dict.fromkeys(names, 1), metrics={"bleu@4": 0.5, "a+b": 1})
    tracker = Tracker(Store(home), "समाचार")
    run_id = tracker.log(record)
    tracker.log(record)
    experiment = tracker.mark_current({run_id: {}}, ["bleu@4"])
    client = MlflowClient(tracking_uri(home))
    logged = client.get_run(run_id).data
    assert len(logged.params) == len(names)
    assert "日本語" in logged.params
    assert [point.value for point in client.get_metric_history(run_id, "bleu_at_4")] == [0.5]
    assert "metrics.`bleu_at_4`" in str(client.get_experiment(experiment).tags)
