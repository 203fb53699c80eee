"""Compose's topology and a Dask cluster, against one process."""

import json

import pytest
from mlflow import MlflowClient
from small_experiment import build_all, write_corpora, write_experiment
from topology import HOST, SECRETS, free_ports
from watching import Prefect, mlflow_runs

from sumsift.storage.store import Store
from sumsift.tasks.outputs.results import gather

SETTINGS = {
    "seeds": [1],
    "data.pool": "s3://sumsift/pool",
    "guards": {},
    "selections.top": {"n": 20},
    "systems": {"with+top": {"model": "tiny", "train_on": ["target", "top"]}},
    "evaluation.split": "validation",
}


def start_dask(topology):
    [port] = free_ports(1)
    address, local = f"tcp://{HOST}:{port}", ["--host", HOST, "--no-dashboard"]
    local += ["--dashboard-address", f"{HOST}:0"]
    shared = topology.environment("cpu-worker")
    count = "import distributed, sys; distributed.Client(sys.argv[1]).wait_for_workers({})"
    check = ["python", "-c", count.format(2), address]
    topology.keep("dask", ["dask", "scheduler", "--port", str(port), *local], shared, ["true"])
    for name, is_up in [("dask-1", ["true"]), ("dask-2", check)]:
        own = shared | {"SUMSIFT_HOME": str(topology.folder / name)}
        topology.keep(name, ["dask", "worker", address, "--nthreads", "1", *local], own, is_up)
    return address


def test_a_cluster_gives_what_one_process_does_and_shows_no_secret(topology, bucket, tmp_path):
    write_corpora(tmp_path)
    for file in (tmp_path / "pool").iterdir():
        bucket.upload_file(file, f"pool/{file.name}")
    experiment = write_experiment(tmp_path, SETTINGS)

    topology.start_postgres()
    settings = topology.config["services"]["cpu-worker"]["environment"]
    settings["SUMSIFT_DASK"] = start_dask(topology)
    for service in ("prefect", "mlflow", "cpu-worker", "gpu-worker", "deploy"):
        topology.start(service)
    prefect = Prefect(f"http://{HOST}:{topology.ports['4200']}")
    ended = prefect.ended(run := prefect.start(experiment))
    assert ended["type"] == "COMPLETED", ended["message"]
    assert {child["work_pool_name"] for child in prefect.children(run)} == {"gpu"}

    graph, alone = build_all(experiment)
    shared = Store(tmp_path / "reader", "s3://sumsift/store")
    for name in ("select/top", "train/with+top/seed-1", "compare"):
        assert shared.find(alone[name].key).manifest.digest == alone[name].manifest.digest
    tokenised = {alone[name].key for name in graph.tokens["pool"]}
    by_dask = [{path.name for path in topology.folder.glob(f"dask-{n}/cache/*")} for n in (1, 2)]
    assert all(by_dask)
    assert tokenised <= by_dask[0] | by_dask[1]

    mlflow = f"http://{HOST}:{topology.ports['5000']}"
    _, _, trained = runs = mlflow_runs(mlflow)
    means = gather(graph, alone).means.filter(system="with+top", metric="rouge1_f")
    assert trained.data.metrics["rouge1_f"] == pytest.approx(means["mean"].item())
    assert MlflowClient(mlflow).list_artifacts(trained.info.run_id)

    seen = [str(runs), json.dumps([prefect.runs(), prefect.post("logs/filter")])]
    seen += [log.read_text() for log in topology.folder.glob("*.log")]
    seen += [
        o.get()["Body"].read().decode() for o in bucket.objects.all() if o.key.endswith(".json")
    ]
    assert not [secret for secret in SECRETS.values() for text in seen if secret in text]
