"""The small experiment with a sweep, on corpora whose text is both hostile and easy to spot."""

from small_experiment import write_experiment

from sumsift.experiment.load import load_experiment
from sumsift.storage.locations import home
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.report import write_report

SIGN = "zq"  # ends every word
HOSTILE = '"><img src=x onerror=alert(1)></p><script>alert(2)</script> '
INVENTED = f"Nobody{SIGN} wrote{SIGN} this{SIGN}."  # ends every summary of the target
CHANGES = {"selections.top.n": [10, 40], "models.tiny.steps": 4, "models.tiny.coverage_share": 0.5}


def report(folder, changes=None):
    graph = Graph(load_experiment(write_experiment(folder, CHANGES | (changes or {}))))
    write_report(graph, Store(home()), folder / "report.html")
    return folder / "report.html"
