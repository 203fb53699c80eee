import json
import os
import shutil
import socket
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pytest
from mlflow import MlflowClient
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from small_experiment import ROOT, build_all, write_experiment
from tiny_seq2seq import make_tiny

import sumsift
from sumsift.core.errors import InputError
from sumsift.experiment.load import load_experiment
from sumsift.storage.locations import tracking_uri
from sumsift.storage.mlflow.registry import Version, download
from sumsift.storage.mlflow.requirements import requirements_of
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.export import export

# A new process, in which only the registry says where sumsift's code is.
PREDICT = """
import json, sys, mlflow
documents = json.load(sys.stdin)
written = [mlflow.pyfunc.load_model(uri).predict(documents) for uri in sys.argv[1:]]
print(json.dumps([written, sys.modules["sumsift"].__file__]))
"""


@pytest.fixture
def register(built, home, monkeypatch):
    monkeypatch.chdir(built)

    def registered(system, out, name="notes"):
        graph = Graph(load_experiment(built / "experiment.yaml"))
        return export(graph.experiment, system, built / out, Store(home), name).splitlines()[1]

    return registered


@pytest.mark.slow
def test_each_kind_of_model_predicts_from_the_registry_as_summarize_does(built, home, register):
    target = pl.read_csv(built / "target.csv")
    make_tiny(built / "pretrained", "t5", [*target["document"], *target["summary"]])
    t5 = {"kind": "seq2seq", "pretrained": "pretrained", "source_tokens": 20}
    changes = {"models.t5": t5, "systems.t5": {"model": "t5", "train_on": []}}
    build_all(write_experiment(built, changes))
    (built / "uv.lock").write_text("the user's own")
    (built / "pyproject.toml").write_text("[project]")

    systems = ["alone", "t5", "lead"]
    versions = [register(system, system) for system in systems]
    uris = [said.split()[-1] for said in versions]
    assert uris == ["models:/notes/1", "models:/notes/2", "models:/notes/3"]
    again = register("alone", "again")
    assert (versions[0], again) == (
        f"Registered it as {uris[0]}",
        f"It is already registered as {uris[0]}",
    )

    documents = [*target["document"][:3], " ", target["document"][3]]
    pl.DataFrame({"document": documents}).write_parquet(built / "new.parquet")
    done = subprocess.run(
        [sys.executable, "-c", PREDICT, *uris],
        input=json.dumps(documents),
        env=os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(home)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    written, code = json.loads(done.stdout)
    for system, summaries in zip(systems, written, strict=True):
        expected = sumsift.summarize(built / system, built / "new.parquet")["prediction"]
        assert summaries == expected.fill_null("").to_list()
    assert len(set(written[0]) | set(written[2])) > 3
    assert Path(code).is_relative_to(home)

    client = MlflowClient(tracking_uri(home))
    assert len(client.search_model_versions()) == 3
    assert client.get_model_version("notes", "1").tags["system"] == "alone"
    assert not client.search_runs([each.experiment_id for each in client.search_experiments()])
    assert not (built / "mlflow.db").exists()

    folder = Path(code).parents[2]
    assert not [path for path in folder.iterdir() if path.suffix in (".pkl", ".lock", ".json")]
    requirements = (folder / "requirements.txt").read_text()
    assert "torch==" in requirements
    assert "sumsift" not in requirements
    assert "+" not in requirements


def test_a_bad_name_leaves_nothing_behind(built, home, register):
    with pytest.raises(InputError, match="cannot name a registered model"):
        register("alone", "model", "team/notes")
    assert not (built / "model").exists()
    assert not (home / "mlflow.db").exists()


@pytest.mark.parametrize("scheme", ["http", "htp", "postgresql+missing"])
def test_an_address_that_fails_keeps_its_password(built, register, monkeypatch, capfd, scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"{scheme}://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(InputError, match="gave no usable answer") as caught:
            register("alone", "model")
    assert "hunter2" not in f"{caught.value} {capfd.readouterr()}"
    assert caught.value.__suppress_context__
    assert not (built / "model").exists()


@pytest.mark.slow
def test_a_version_names_no_path_of_this_machine_and_follows_a_moved_home(built, home, register):
    register("lead", "model", "समाचार")
    moved = shutil.move(home, built / "moved")
    (built / "downloaded").mkdir()
    folder, _ = download(Version("समाचार", 1), built / "downloaded", moved)
    files = [file for file in folder.parents[1].rglob("*") if file.is_file()]
    assert {"MLmodel", "requirements.txt", "served.py"} <= {file.name for file in files}
    for private in (built, sys.prefix, Path(sumsift.__file__).parent):
        assert not [file for file in files if os.fsencode(private) in file.read_bytes()]


@pytest.mark.slow
def test_the_requirements_cover_every_declared_library_and_a_custom_kinds_imports(tmp_path):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    plain = requirements_of(tmp_path)
    names = {Requirement(line).name for line in plain}
    assert names == {canonicalize_name(Requirement(it).name) for it in declared} - {"prefect"}

    source = "import os, sumsift, jinja2\ndef later():\n    from hypothesis.strategies import text"
    (tmp_path / "sumsift_model.py").write_text(source)
    assert set(requirements_of(tmp_path)) == {*plain, f"hypothesis=={version('hypothesis')}"}
