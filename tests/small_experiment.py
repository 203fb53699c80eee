"""An experiment that builds in seconds, and the ways to build it."""

import json
import re
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import polars as pl

from sumsift.corpus.generated import generate
from sumsift.experiment.load import load_experiment
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.history import record_run
from sumsift.tasks.scheduler import Scheduler

ROOT = Path(__file__).parents[1]
TINY = {
    "kind": "pointer_generator",
    "steps": 10,
    "hidden": 8,
    "embedding": 8,
    "vocabulary": 50,
    "optimiser": "adam",
    "learning_rate": 0.05,
}
SMALL = {
    "name": "small",
    "seeds": [1, 2],
    "data": {"target": "target.csv", "pool": "pool", "split": {"validation": 0.2, "test": 0.2}},
    "guards": {"leaks": False, "duplicates": False},  # texts from templates are near copies
    "selections": {"top": {"scorer": "kl", "n": 20}},
    "models": {"tiny": TINY},
    "systems": {
        "alone": {"model": "tiny", "train_on": ["target"]},
        "with+top": {"model": "tiny", "train_on": ["target", "top"]},
    },
}


def write_corpora(folder):
    pairs = pl.col("id", "document", "summary")
    generate("generated:target").head(60).select(pairs).write_csv(folder / "target.csv")
    (folder / "pool").mkdir()
    for (source,), rows in generate("generated:pool").group_by("source"):
        rows.head(40).select(pairs).write_ndjson(folder / "pool" / f"{source}.jsonl")


def write_experiment(folder, changes=None):
    """`changes` maps a dotted path of keys to its value."""
    experiment = deepcopy(SMALL)
    for path, value in (changes or {}).items():
        *parents, last = path.split(".")
        place = experiment
        for key in parents:
            place = place.setdefault(key, {})
        place[last] = deepcopy(value)
    file = folder / "experiment.yaml"
    file.write_text(json.dumps(experiment, indent=1), encoding="utf-8")
    return file


def build_all(file):
    """The graph and its artifacts, built and recorded without Prefect or MLflow."""
    graph, scheduler = Graph(load_experiment(file)), Scheduler(Store(home()))
    scheduler.obtain(graph.stages, list(graph.stages))
    record_run(graph, scheduler.artifacts, scheduler.store)
    return graph, scheduler.artifacts


def command(*words, **options):
    return subprocess.run(_line(words), capture_output=True, encoding="utf-8", **options)


def started(*words):
    pipe = subprocess.PIPE
    return subprocess.Popen(_line(words), stdout=pipe, stderr=pipe, encoding="utf-8")


def _line(words):
    return [sys.executable, "-m", "sumsift", *map(str, words)]


def examples(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
