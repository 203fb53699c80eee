import shutil
from dataclasses import replace

from mlflow import MlflowClient

from sumsift.storage.locations import tracking_uri
from sumsift.storage.tracking import Record, Tracker

RECORD = Record(
    identity="abc",
    name="system/seed-1",
    parameters={"system": "system", "seed": 1},
    curve=[{"step": 1, "loss": 2.0}, {"step": 2, "loss": 1.0, "validation_loss": None}],
    metrics={"rouge1_f": 0.3},
    samples={"prediction": ["text"]},
)


def test_nothing_is_logged_twice_and_files_follow_a_moved_home(home, tmp_path):
    run_id = Tracker(home, "study").log(RECORD)
    moved = shutil.copytree(home, tmp_path / "moved")
    shutil.rmtree(home / "mlflow-artifacts")
    tracker, client = Tracker(moved, "study"), MlflowClient(tracking_uri(moved))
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
