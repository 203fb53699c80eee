"""The results folder: the tables and the report of an experiment's latest run."""

from filelock import FileLock

from sumsift.report.page import render
from sumsift.report.results import Results
from sumsift.storage.files import write_atomically
from sumsift.storage.locations import REPORT, results_folder
from sumsift.storage.store import Store
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.report import page_of
from sumsift.tasks.outputs.results import gather


def publish(graph: Graph, artifacts: Artifacts, store: Store) -> Results:
    results, folder = gather(graph, artifacts), results_folder(store.home, graph.experiment.name)
    with FileLock(store.home / "results.lock"):  # or two runs at once would mix their files
        results.write(folder)
        write_atomically(folder / REPORT, render(page_of(graph, artifacts)))
    return results
