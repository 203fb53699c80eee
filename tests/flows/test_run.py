"""`sumsift run`, against real Prefect and MLflow servers."""

import signal
from collections import Counter

import polars as pl
import pytest
from mlflow import MlflowClient
from small_experiment import build_all, command, started, write_corpora, write_experiment
from watching import Prefect, checkpoints_in, eventually, mlflow_runs, processes_of

from sumsift import api
from sumsift.flows.services.servers import mlflow_server, prefect_server
from sumsift.storage.locations import tracking_uri
from sumsift.storage.mlflow import tracking
from sumsift.storage.mlflow.client import connected
from sumsift.tasks.outputs.results import gather
from sumsift.tasks.plan import with_dependants

FRAGILE = """
import pathlib, sumsift

class Fragile(sumsift.Scorer):
    def fit(self, corpora):
        here = pathlib.Path(__file__).parent
        if not (here / "tried").exists():
            (here / "tried").touch()
            raise ConnectionError("a passing fault")
        (here / "mended").read_text()
        return lambda shard: shard.lengths()["document_words"]
"""
ONE_MODEL = {"seeds": [1], "systems": {"alone": {"model": "tiny", "train_on": ["target"]}}}

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    write_corpora(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_a_failure_stops_only_its_system_and_the_next_run_builds_only_the_rest(tmp_path, home):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    file = write_experiment(tmp_path, {"selections.top.scorer": "fragile:Fragile"})
    tables, ranking = home / "results" / "small", "rank/fragile:Fragile"

    failed = command("run", file)
    assert failed.returncode == 1
    assert f"{ranking} failed: FileNotFoundError" in failed.stderr
    assert "Traceback" not in failed.stderr + failed.stdout
    assert "Traceback" in (tables / "failures.log").read_text()
    assert set(pl.read_csv(tables / "means.csv")["system"]) == {"lead", "commonest", "alone"}

    (tmp_path / "mended").touch()
    mended = command("run", file)
    assert mended.returncode == 0, mended.stderr
    assert mended.stdout.endswith("Compare in MLflow: sumsift ui small\n")
    assert "with+top" in (tables / "report.html").read_text()
    assert not (tables / "failures.log").exists()
    assert not processes_of(home)

    runs = mlflow_runs(tracking_uri(home))
    assert [(run.data.params["system"], run.data.params["seed"]) for run in runs] == [
        ("alone", "1"), ("alone", "2"), ("commonest", "none"), ("lead", "none"),
        ("with+top", "1"), ("with+top", "2"),
    ]  # fmt: skip
    first, means = runs[0], pl.read_csv(tables / "means.csv")
    mean = (first.data.metrics["rouge1_f"] + runs[1].data.metrics["rouge1_f"]) / 2
    assert mean == pytest.approx(means.filter(system="alone", metric="rouge1_f")["mean"].item())
    assert {"model.hidden", "data.target", "data.evaluated"} < set(first.data.params)
    curve = MlflowClient(tracking_uri(home)).get_metric_history(first.info.run_id, "train_loss")
    assert [point.step for point in curve] == list(range(1, 11))
    assert runs[-1].data.tags["finding"]

    with prefect_server(home) as server:
        prefect = Prefect(server.address)
        before, after = prefect.runs()
        attempts = {task["name"]: task["run_count"] for task in prefect.tasks(before["id"])}
        built, tasks = prefect.built(after["id"]), prefect.tasks(after["id"])
    assert (before["state_type"], after["state_type"]) == ("FAILED", "COMPLETED")
    assert attempts[ranking] == 2  # for the passing fault, and not for the missing file
    stages = build_all(file)[0].stages
    assert {ranking, "train/with+top/seed-2"} < built <= with_dependants(stages, ranking)
    assert f"Built {len(built)} of {len(stages)} stages" in mended.stdout
    assert Counter(task["state_name"] for task in tasks)["Cached"] == len(stages) - len(built)
    assert all(task["task_inputs"]["wait_for"] for task in tasks if task["name"] == "compare")


def test_the_users_own_servers_are_used_and_two_homes_agree(tmp_path, monkeypatch):
    file, servers = write_experiment(tmp_path, {"log_text": False}), tmp_path / "servers"
    servers.mkdir()
    with prefect_server(servers) as (prefect, _), mlflow_server(servers) as (mlflow, _):
        monkeypatch.setenv("PREFECT_API_URL", f"{prefect}/api")
        monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "client"))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow)
        for home, dask in [("one", ""), ("two", "2")]:
            monkeypatch.setenv("SUMSIFT_HOME", str(tmp_path / home))
            monkeypatch.setenv("SUMSIFT_DASK", dask)
            ran = command("run", file)
            assert ran.returncode == 0, ran.stderr
            assert "Traceback" not in ran.stderr
            assert f"{mlflow}/#/experiments/1/runs?" in ran.stdout
            assert not (tmp_path / home / "mlflow.db").exists()
        redone = command("rerun", file, "--stage", "generate/alone/seed-2/test")
        assert "Built 3 of" in redone.stdout
        assert len(Prefect(prefect).runs()) == 3
        assert len(mlflow_runs(mlflow)) == 6
        assert not list(servers.glob("**/predictions.json"))

        unstaffed = command("run", file, "--gpu-pool")
        assert unstaffed.returncode == 2
        assert "the work pool 'gpu' has no worker" in unstaffed.stderr
    one, two = (tmp_path / home / "results/small/documents.csv" for home in ("one", "two"))
    assert one.read_bytes() == two.read_bytes()

    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    stopped = command("run", file)
    assert stopped.returncode == 2
    assert "PREFECT_API_URL gave no usable answer" in stopped.stderr


def test_stopped_runs_leave_no_process_and_two_at_once_resume_to_equal_figures(
    tmp_path, home, monkeypatch
):
    file = write_experiment(tmp_path, ONE_MODEL | {"models.tiny.steps": 400})

    def last_saved():
        return [file.stat().st_mtime_ns for file in checkpoints_in(home)]

    for how, status in [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]:
        with started("run", file) as run:
            before = last_saved()
            eventually(lambda: last_saved() > before or run.poll() is not None)  # noqa: B023
            assert len(processes_of(home)) > 1
            run.send_signal(how)
            assert "Traceback" not in run.communicate()[1]
        assert run.returncode == status
        eventually(lambda: not processes_of(home), seconds=60)

    with started("run", file) as one, started("run", file) as two:
        errors = [run.communicate()[1] for run in (one, two)]
    assert [one.returncode, two.returncode] == [0, 0], errors
    alone, _, lead = mlflow_runs(tracking_uri(home))
    assert alone.info.status == lead.info.status == "FINISHED"
    assert alone.data.metrics["resumed_from_step"] >= 80
    with prefect_server(home) as server:
        states = [run["state_type"] for run in Prefect(server.address).runs()]
    assert states == ["CANCELLED", "CRASHED", "COMPLETED", "COMPLETED"]

    resumed = build_all(file)
    monkeypatch.setenv("SUMSIFT_HOME", str(tmp_path / "undisturbed"))
    undisturbed = build_all(file)
    assert gather(*resumed).documents.equals(gather(*undisturbed).documents)
    losses = [
        (artifacts["train/alone/seed-1"].folder / "curve.json").read_bytes()
        for _, artifacts in (resumed, undisturbed)
    ]
    assert losses[0] == losses[1]


def test_a_run_with_nothing_to_build_writes_its_outputs_without_a_server(tmp_path, home):
    build_all(file := write_experiment(tmp_path, ONE_MODEL))
    again = command("run", file)
    assert again.returncode == 0, again.stderr
    assert "Prefect server" not in again.stderr
    assert "Built 0 of" in again.stdout
    assert "alone" in (home / "results/small/report.html").read_text()
    assert len(mlflow_runs(tracking_uri(home))) == 3


def test_a_repeated_run_opens_mlflow_only_if_either_has_changed(tmp_path, home, monkeypatch):
    build_all(file := write_experiment(tmp_path, ONE_MODEL))
    first = api.execute(file)
    opened = []
    monkeypatch.setattr(tracking, "connected", lambda at: opened.append(at) or connected(at))

    assert api.execute(file).mlflow_experiment == first.mlflow_experiment
    assert not opened

    client = MlflowClient(tracking_uri(home))
    client.delete_run(client.search_runs([first.mlflow_experiment])[0].info.run_id)
    api.execute(file)
    assert len(mlflow_runs(tracking_uri(home))) == 3

    api.execute(write_experiment(tmp_path, ONE_MODEL | {"log_text": False}))
    runs = client.search_runs([first.mlflow_experiment])
    assert not any(client.list_artifacts(run.info.run_id) for run in runs)
