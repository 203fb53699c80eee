"""`sumsift up`, with its real servers and workers. They start once, and the last test ends them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from small_experiment import ROOT, command, started, write_corpora, write_experiment
from watching import Prefect, checkpoints_in, eventually, mlflow_runs, processes_of

from sumsift.flows.services.daemon import running

FUSSY = """
import pathlib, polars as pl, sumsift

class Fussy(sumsift.Metric):
    def columns(self):
        return ("characters",)

    def score(self, rows):
        if not pathlib.Path(__file__).with_name("mended").exists():
            raise sumsift.InputError("the file 'mended' is missing.")
        return rows.select(characters=pl.col("prediction").str.len_chars().cast(float))
"""
ONE_MODEL = {
    "seeds": [1],
    "systems": {"alone": {"model": "tiny", "train_on": ["target"]}},
    "evaluation.split": "validation",  # which saves a child
}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    home = tmp_path_factory.mktemp("team") / "home"
    ours = ("SUMSIFT_", "PREFECT_API", "MLFLOW_TRACKING")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {"SUMSIFT_HOME": str(home), "TZ": "Asia/Tokyo"}
    began = command("up", "--prefect-port", 0, "--mlflow-port", 0, env=environment)
    assert began.returncode == 0, began.stderr
    yield home
    command("down", env=environment)


@pytest.fixture
def prefect(home, up, tmp_path, monkeypatch):
    write_corpora(tmp_path)
    monkeypatch.setenv("SUMSIFT_HOME", str(up))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Prefect(running(up).prefect)


def test_a_schedule_fires_and_a_later_run_reads_only_the_new_file(prefect, up, tmp_path):
    file = write_experiment(tmp_path, ONE_MODEL)
    made = command("schedule", file, "--cron", "* * * * *", env={**os.environ, "TZ": "Asia/Tokyo"})
    assert (made.returncode, made.stderr) == (0, "")
    assert "small: '* * * * *' in Asia/Tokyo, next on" in made.stdout
    fired = {"state": {"type": {"any_": ["PENDING", "RUNNING"]}}}
    run = eventually(lambda: prefect.runs(flow_runs=fired))[0]
    prefect.post(f"deployments/{run['deployment_id']}/pause_deployment")  # before it fires again
    assert prefect.ended(run["id"])["type"] == "COMPLETED"
    assert command("schedule", file, "--remove").returncode == 0
    assert command("schedule", "--list").stdout == "Nothing is scheduled.\n"

    assert run["work_pool_name"] == "cpu"
    assert [(child["name"], child["work_pool_name"]) for child in prefect.children(run["id"])] == [
        ("train/alone/seed-1", "gpu"),
        ("generate/alone/seed-1/validation", "gpu"),
    ]
    assert [each.info.run_name.split()[0] for each in mlflow_runs(running(up).mlflow)] == [
        "alone/seed-1",
        "commonest",
        "lead",
    ]

    (tmp_path / "pool" / "new.jsonl").write_text('{"document": "A new text.", "summary": "New."}')
    prefect.ended(later := prefect.start(file))
    read = {name for name in prefect.built(later) if name.startswith(("ingest", "tokenise"))}
    assert read == {"ingest/pool/pool/new", "tokenise/pool/pool/new"}
    assert not prefect.children(later)


def test_a_child_fails_its_system_and_retry_redoes_only_that(prefect, tmp_path):
    (tmp_path / "fussy.py").write_text(FUSSY)
    keep = {"systems.kept": {"model": "tiny", "train_on": ["target"]}}
    keep["systems.kept"]["keep"] = {"metric": "fussy:Fussy", "at_least": 0}
    file = write_experiment(tmp_path, ONE_MODEL | keep)
    failed = command("run", file, "--gpu-pool")
    assert failed.returncode == 2
    assert "support/kept/target failed: the file 'mended' is missing." in failed.stderr
    assert "alone" in failed.stdout
    assert "viewStateShareKey" in failed.stdout
    [run] = prefect.runs(
        flow_runs={"state": {"type": {"any_": ["FAILED"]}}}, flows=named("sumsift")
    )
    refused = [each for each in prefect.children(run["id"]) if each["state_name"] == "Refused"]
    assert [task["run_count"] for child in refused for task in prefect.tasks(child["id"])] == [1]

    (tmp_path / "mended").touch()
    prefect.set_state(run["id"], "SCHEDULED", name="AwaitingRetry")  # what the button does
    assert prefect.ended(run["id"])["type"] == "COMPLETED"
    built = prefect.built(run["id"], since=run["end_time"])
    assert {"support/kept/target", "compare"} < built
    assert all("kept" in name for name in built - {"compare"})


def test_a_killed_child_is_tried_again_and_cancelling_a_run_cancels_its_children(
    prefect, up, tmp_path
):
    endless = {"name": "endless", "seeds": [1, 2], "models.tiny.steps": 5000}
    run = prefect.start(write_experiment(tmp_path, ONE_MODEL | endless))
    eventually(lambda: checkpoints_in(up))
    [victim] = [child for child in prefect.children(run) if child["state_type"] == "RUNNING"]
    for process in processes_of_run(up, victim["id"]):
        process.kill()
    assert prefect.ended(victim["id"])["type"] == "CRASHED"

    def states():
        return sorted(child["state_type"] for child in prefect.children(run))

    eventually(lambda: states() == ["CRASHED", "RUNNING", "SCHEDULED"])
    prefect.set_state(run, "CANCELLING")
    assert prefect.ended(run)["type"] == "CANCELLED"
    eventually(lambda: states() == ["CANCELLED", "CANCELLED", "CRASHED"])
    eventually(lambda: not any(processes_of_run(up, each["id"]) for each in prefect.children(run)))


def test_cancelling_in_prefect_stops_a_command(prefect, tmp_path):
    file = write_experiment(tmp_path, ONE_MODEL | {"name": "endless", "models.tiny.steps": 50000})
    with started("run", file) as process:
        going = {"state": {"type": {"any_": ["RUNNING"]}}}
        [run] = eventually(lambda: prefect.runs(flow_runs=going))
        assert "a run is going on" in command("gc", file, "--delete").stderr
        prefect.set_state(run["id"], "CANCELLING")
        assert "cancelled in Prefect" in process.communicate()[1]
    assert prefect.state(run["id"])["type"] == "CANCELLED"


def test_prefect_yaml_deploys_what_up_does(prefect, tmp_path):
    def deployments():
        keys = ["entrypoint", "work_pool_name", "job_variables", "pull_steps", "path"]
        return {
            each["name"]: [*map(each.get, keys), each["parameter_openapi_schema"]["properties"]]
            for each in prefect.post("deployments/filter")
        }

    before = deployments()
    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    line = [Path(sys.executable).with_name("prefect"), "--no-prompt", "deploy", "--all"]
    environment = {"PREFECT_API_URL": prefect.api, "PREFECT_HOME": str(tmp_path / "client")}
    done = subprocess.run(line, cwd=tmp_path, env=os.environ | environment, capture_output=True)
    assert done.stdout.count(b"successfully created") == 2, done
    assert deployments() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--cron", "weekly"], "'weekly' is not a cron line"),
        (["--cron", "0 2 * * 1", "--timezone", "Europe/Berln"], "Did you mean 'Europe/Berlin'?"),
        (["--remove"], "has no schedule"),
    ],
)
def test_a_wrong_schedule_is_refused(prefect, tmp_path, words, message):
    refused = command("schedule", write_experiment(tmp_path), *words)
    assert refused.returncode == 2
    assert message in refused.stderr


def test_services_stay_on_loopback_come_back_and_end_with_down(prefect, up):
    assert "already up" in command("up").stdout
    listening = {
        socket.laddr: process
        for process in processes_of(up)
        for socket in process.net_connections()
        if socket.status == psutil.CONN_LISTEN
    }
    assert {address.ip for address in listening} == {"127.0.0.1"}

    def worker():
        lines = {process: process.info["cmdline"] or [] for process in processes_of(up)}
        return {process for process, line in lines.items() if "gpu" in line and "-m" in line[:3]}

    [first] = worker()
    first.kill()
    eventually(lambda: worker() - {first})

    assert command("down").stdout == "Stopped.\n"
    assert not processes_of(up)
    assert "Nothing is up" in command("down").stdout
    assert "sumsift up" in command("schedule", "--list").stderr


def named(name):
    return {"name": {"any_": [name]}}


def processes_of_run(home, run):
    return [p for p in processes_of(home) if p.info["environ"].get("PREFECT__FLOW_RUN_ID") == run]
