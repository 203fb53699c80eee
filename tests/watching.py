"""Looking at real servers and processes from outside."""

import os
import time

import httpx
import psutil
from mlflow import MlflowClient


def eventually(look, seconds=600):
    """The first true result. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return found


def processes_of(home):
    return [
        process
        for process in psutil.process_iter(["environ", "cmdline"])
        if (process.info["environ"] or {}).get("SUMSIFT_HOME") == str(home)
        and process.pid != os.getpid()
    ]


def checkpoints_in(home):
    return list(home.glob("store/*/checkpoint/*.safetensors"))


def mlflow_runs(uri, experiment="small"):
    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    return sorted(runs, key=lambda run: run.info.run_name)


class Prefect:
    def __init__(self, address):
        self.api = f"{address}/api"

    def get(self, path):
        return self._answer("GET", path, None)

    def post(self, path, **body):
        return self._answer("POST", path, body)

    def runs(self, **filters):
        return self.post("flow_runs/filter", sort="START_TIME_ASC", **filters)

    def children(self, run):
        return self.runs(flow_runs={"parent_flow_run_id": {"any_": [run]}})

    def state(self, run):
        return self.get(f"flow_runs/{run}")["state"]

    def set_state(self, run, kind, **more):
        self.post(f"flow_runs/{run}/set_state", state={"type": kind, **more}, force=True)

    def start(self, file):
        deployment = self.get("deployments/name/sumsift/experiment")["id"]
        path = f"deployments/{deployment}/create_flow_run"
        return self.post(path, parameters={"experiment": str(file)})["id"]

    def ended(self, run):
        final = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
        return eventually(lambda: (state := self.state(run))["type"] in final and state)

    def tasks(self, run):
        return self.post("task_runs/filter", flow_runs={"id": {"any_": [run]}})

    def built(self, run, since=""):
        """The stages that an ended run built. The server hears of tasks a little late."""

        def recorded():
            return [task for task in self.tasks(run) if (task["end_time"] or "") > since]

        eventually(lambda: any(task["name"] == "track/verdicts" for task in recorded()))
        return {
            task["name"]
            for task in recorded()
            if task["state_name"] == "Completed"
            and task["task_key"].startswith(("build_stage", "run_in_gpu_pool"))
        }

    def _answer(self, method, path, body):
        """Prefect answers 503 while its database is busy, and its own client then asks again."""

        def answered():
            address = f"{self.api}/{path}"
            answer = httpx.request(method, address, json=body, timeout=60, trust_env=False)
            return answer.status_code != httpx.codes.SERVICE_UNAVAILABLE and answer

        return eventually(answered, seconds=120).raise_for_status().json()
