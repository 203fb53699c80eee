"""The small experiment with a sweep, on corpora whose text is both hostile and easy to spot."""

import shutil

from small_experiment import build_all, write_experiment

from sumsift.experiment.load import load_experiment
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.build import build
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.report import write_report
from sumsift.tasks.plan import plan

SIGN = "zq"  # ends every word
HOSTILE = '"><img src=x onerror=alert(1)></p><script>alert(2)</script> '
INVENTED = f"Nobody{SIGN} wrote{SIGN} this{SIGN}."  # ends every summary of the target
CHANGES = {"selections.top.n": [10, 40], "models.tiny.steps": 4, "models.tiny.coverage_share": 0.5}


def report(folder, changes=None):
    graph = Graph(load_experiment(write_experiment(folder, CHANGES | (changes or {}))))
    write_report(graph, Store(home()), folder / "report.html")
    return folder / "report.html"


def fail(built, home, start):
    """Leave the store as a run does in which the stages with that start have failed."""
    graph, artifacts = build_all(built / "experiment.yaml")
    for key in {found.key for name, found in artifacts.items() if name.startswith(start)}:
        shutil.rmtree(home / "store" / key)
    kept = {step.stage: step.artifact for step in plan(graph, Store(home)) if step.artifact}
    build(graph.stages[graph.comparison], kept, Store(home))
