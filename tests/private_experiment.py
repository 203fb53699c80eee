"""The small experiment with a sweep, on corpora whose text is both hostile and easy to spot."""

import shutil

from small_experiment import build_all, write_experiment

from sumsift.experiment.load import load_experiment
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.build import build
from sumsift.tasks.history import record_run
from sumsift.tasks.last_run import last_run
from sumsift.tasks.outputs.report import write_report
from sumsift.tasks.plan import plan

SIGN = "zq"  # ends every word
HOSTILE = '"><img src=x onerror=alert(1)></p><script>alert(2)</script> '
INVENTED = f"Nobody{SIGN} wrote{SIGN} this{SIGN}."  # ends every summary of the target
CHANGES = {"selections.top.n": [10, 40], "models.tiny.steps": 4, "models.tiny.coverage_share": 0.5}


def report(folder, changes=None):
    experiment = load_experiment(write_experiment(folder, CHANGES | (changes or {})))
    write_report(last_run(experiment, Store(home())), folder / "report.html")
    return folder / "report.html"


def fail(built, home, start):
    """Leave the store as a run does in which the stages with that start have failed."""
    graph, artifacts = build_all(built / "experiment.yaml")
    for key in {found.key for name, found in artifacts.items() if name.startswith(start)}:
        shutil.rmtree(home / "store" / key)
    kept = {step.stage: step.artifact for step in plan(graph, Store(home)) if step.artifact}
    kept[graph.comparison] = build(graph.stages[graph.comparison], kept, Store(home))
    record_run(graph, kept, Store(home))
