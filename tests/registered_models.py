"""Registers a tiny model of each kind, and loads them all in a new environment.

The environment has only what the models' requirements.txt lists. tests/install.sh runs this.
"""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

import polars as pl
from mock_endpoint import serving
from small_experiment import TINY, build_all, write_corpora, write_experiment
from tiny_bert import save_tiny_bert
from tiny_causal import make_causal
from tiny_seq2seq import make_tiny
from transformers import BertForSequenceClassification

import sumsift
from sumsift.storage.locations import home, tracking_uri

PREDICT = """
import importlib.util, json, sys, mlflow
assert not importlib.util.find_spec("sumsift") and not importlib.util.find_spec("prefect")
documents = json.load(sys.stdin)
written = {
    name: mlflow.pyfunc.load_model(f"models:/{name}/1").predict(documents) for name in sys.argv[1:]
}
print(json.dumps(written))
"""


def write_systems(folder, url):
    write_corpora(folder)
    target = pl.read_csv(folder / "target.csv")
    make_tiny(folder / "t5", "t5", [*target["document"], *target["summary"]])
    make_causal(folder / "llama")
    judge = save_tiny_bert(BertForSequenceClassification, folder / "judge")
    short = {"beams": 1, "max_tokens": 8}
    models = {
        "seq2seq": {"pretrained": "t5", "decode": short | {"engine": "ctranslate2"}},
        "causal": {"pretrained": "llama", "steps": 2, "lora": {"rank": 2}, "decode": short},
        "endpoint": {"url": url, "model": "big"},
        "pointer_generator": TINY,
    }
    rerank = {"candidates": 2, "metric": {"kind": "faithfulness", "model": judge}}
    systems = {
        "seq2seq": {"train_on": [], "rerank": rerank},
        "causal": {"train_on": ["target"]},
        "endpoint": {"train_on": []},
        "pointer_generator": {"train_on": ["target"]},
    }
    changes = {
        "seeds": [1],
        "data": {"target": "target.csv", "split": {"validation": 0.2, "test": 0.2}},
        "selections": {},
        "models": {kind: {"kind": kind, **settings} for kind, settings in models.items()},
        "systems": {kind: {"model": kind, **settings} for kind, settings in systems.items()},
    }
    return write_experiment(folder, changes), [*systems, "lead"]


def new_environment(folder, requirements):
    """torch is linked in, which spares several GB. pip sees the link, and uv does not."""
    venv.create(folder)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    torch = distribution("torch")
    for name in {file.parts[0] for file in torch.files} - {".."}:
        (packages / name).symlink_to(torch.locate_file(name))
    python = folder / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", "-r", requirements], check=True)
    return python


def check(folder, url):
    experiment, systems = write_systems(folder, url)
    build_all(experiment)
    documents = [
        pl.read_csv(folder / "target.csv")["document"][0],
        "雨が降った。試合は延期された。",
    ]
    expected = {}
    for system in systems:
        exported = sumsift.export(experiment, system, folder / "out" / system, register=system)
        expected[system] = sumsift.summarize(exported, documents)["prediction"].to_list()

    files = list(home().glob("mlflow-artifacts/models/*/artifacts/requirements.txt"))
    assert len(files) == len(systems)
    [listed] = {file.read_text() for file in files}  # so one environment serves them all
    assert "torch==" in listed
    done = subprocess.run(
        [new_environment(folder / "environment", files[0]), "-I", "-c", PREDICT, *systems],
        input=json.dumps(documents),
        env=os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(home())},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    assert json.loads(done.stdout) == expected, (done.stdout, expected)
    print(f"Loaded in a new environment: {', '.join(systems)}")


if __name__ == "__main__":
    with serving() as server:
        check(Path.cwd(), server.url)
