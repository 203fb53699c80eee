"""The commands, against real Prefect and MLflow servers."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter

import httpx
import polars as pl
import psutil
import pytest
from mlflow import MlflowClient
from small_experiment import command, write_corpora, write_experiment

from sumsift.flows.servers import mlflow_server, prefect_server
from sumsift.storage.locations import tracking_uri

FRAGILE = """
import pathlib, polars as pl, sumsift

class Fragile(sumsift.Scorer):
    def fit(self, corpora):
        pathlib.Path(__file__).with_name("mended").read_text()
        return lambda shard: shard.lengths()["document_words"]
"""


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    write_corpora(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def processes_of(home):
    found = psutil.process_iter(["environ", "status"])
    return [
        process
        for process in found
        if (process.info["environ"] or {}).get("SUMSIFT_HOME") == str(home)
        and process.pid != os.getpid()
    ]


def ask(prefect, what):
    return httpx.post(f"{prefect}/api/{what}/filter", json={"sort": "ID_DESC"}).json()


def runs_in(uri):
    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name("small").experiment_id])
    return client, sorted(runs, key=lambda run: run.info.run_name)


def test_a_failure_stops_only_its_system_and_the_next_run_builds_only_the_rest(tmp_path, home):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    file = write_experiment(tmp_path, {"selections.top.scorer": "fragile:Fragile"})
    tables = home / "results" / "small"

    failed = command("run", file)
    assert failed.returncode == 1
    assert "rank/fragile:Fragile failed: FileNotFoundError" in failed.stderr
    assert "Traceback" not in failed.stderr + failed.stdout
    assert "Traceback" in (tables / "failures.log").read_text()
    assert set(pl.read_csv(tables / "means.csv")["system"]) == {"lead", "alone"}

    (tmp_path / "mended").touch()
    mended = command("run", file)
    assert mended.returncode == 0, mended.stderr
    assert "Built 14 of 38 stages" in mended.stdout
    assert not (tables / "failures.log").exists()
    assert not processes_of(home)

    client, runs = runs_in(tracking_uri(home))
    assert [(run.data.params["system"], run.data.params["seed"]) for run in runs] == [
        ("alone", "1"), ("alone", "2"), ("lead", "none"), ("with+top", "1"), ("with+top", "2"),
    ]  # fmt: skip
    first, means = runs[0], pl.read_csv(tables / "means.csv")
    mean = (first.data.metrics["rouge1_f"] + runs[1].data.metrics["rouge1_f"]) / 2
    assert mean == pytest.approx(means.filter(system="alone", metric="rouge1_f")["mean"].item())
    assert {"model.hidden", "data.target", "data.evaluated"} < set(first.data.params)
    steps = [point.step for point in client.get_metric_history(first.info.run_id, "train_loss")]
    assert steps == list(range(1, 11))
    assert runs[-1].data.tags["verdict"] in ("helps", "harms", "no difference found")

    with prefect_server(home) as prefect:
        states = sorted(run["state_type"] for run in ask(prefect, "flow_runs"))
        tasks = ask(prefect, "task_runs")
    assert states == ["COMPLETED", "FAILED"]
    assert Counter(task["state_name"] for task in tasks)["Cached"] >= 24
    assert all(task["task_inputs"]["wait_for"] for task in tasks if task["name"] == "compare")


def test_the_users_own_servers_are_used_and_two_homes_agree(tmp_path, monkeypatch):
    file, servers = write_experiment(tmp_path), tmp_path / "servers"
    servers.mkdir()
    with prefect_server(servers) as prefect, mlflow_server(servers) as mlflow:
        monkeypatch.setenv("PREFECT_API_URL", f"{prefect}/api")
        monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "client"))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow)
        for home in ("one", "two"):
            monkeypatch.setenv("SUMSIFT_HOME", str(tmp_path / home))
            assert command("run", file).returncode == 0
            assert not (tmp_path / home / "mlflow.db").exists()
        assert "Built 0 of" in command("run", file).stdout
        redone = command("rerun", file, "--stage", "generate/alone/seed-2/test")
        assert "Built 3 of" in redone.stdout
        assert len(ask(prefect, "flow_runs")) == 4
        assert len(runs_in(mlflow)[1]) == 5
    one, two = (tmp_path / home / "results/small/documents.csv" for home in ("one", "two"))
    assert one.read_bytes() == two.read_bytes()

    stopped = command("run", file)
    assert stopped.returncode == 2
    assert "PREFECT_API_URL gave no usable answer" in stopped.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_keeps_its_checkpoint(tmp_path, home, how):
    file = write_experiment(tmp_path, {"models.tiny.steps": 3000})
    line = [sys.executable, "-m", "sumsift", "run", str(file)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as run:
        while not list(home.glob("store/*/checkpoint/*.safetensors")):
            assert run.poll() is None
            time.sleep(0.1)
        started = processes_of(home)
        run.send_signal(how)
        assert "Traceback" not in run.communicate()[1]
    assert run.returncode in (130, -how)
    assert len(started) > 1
    _, alive = psutil.wait_procs(started, timeout=30)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert list(home.glob("store/*/checkpoint/*.safetensors"))
