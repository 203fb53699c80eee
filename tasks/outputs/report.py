"""The results folder and the HTML report."""

import json
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from sumsift.core.errors import InputError
from sumsift.core.files import write_atomically
from sumsift.report.curves import PanelGroup, Training, panel_groups
from sumsift.report.page import render
from sumsift.report.results import Results
from sumsift.storage.locations import REPORT, results_folder
from sumsift.storage.store import Store
from sumsift.tasks.actions.data import Ingest
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.last_run import LastRun
from sumsift.tasks.outputs.results import gather

_PANELS, _SEEDS_A_PANEL = 12, 3  # they keep the page small


def publish(graph: Graph, artifacts: Artifacts, store: Store) -> Results:
    """Write the tables and the report of a run into its results folder."""
    results, folder = gather(graph, artifacts), results_folder(store.home, graph.experiment.name)
    with FileLock(store.home / "results.lock"):  # or two runs at once would mix their files
        results.write(folder)
        write_atomically(folder / REPORT, _page(results, graph, artifacts))
    return results


def write_report(run: LastRun, out: Path) -> Results:
    """Write the report of a run. After a failure, that compares the other systems."""
    if out.is_dir() or out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: the report is one HTML file. Name one, such as report.html.")
    results = gather(run.graph, run.artifacts)
    write_atomically(out, _page(results, run.graph, run.artifacts))
    return results


def _page(results: Results, graph: Graph, artifacts: Artifacts) -> str:
    systems = graph.experiment.systems
    seeded = (name for name in results.ranked if graph.runs[name][0].seed is not None)
    trained = [name for name in seeded if not systems[name].only_reranks]
    actions = (stage.action for stage in graph.stages.values())
    return render(
        results,
        curves=_curves(graph, artifacts, trained),
        trained_runs=len(trained) * len(graph.experiment.seeds),
        file_names={action.part.name for action in actions if isinstance(action, Ingest)},
    )


def _curves(graph: Graph, artifacts: Artifacts, trained: Sequence[str]) -> list[PanelGroup]:
    experiment = graph.experiment
    trainings: dict[str, list[Training]] = {}
    for system in sorted(trained, key=lambda name: name != experiment.baseline)[:_PANELS]:
        for run in graph.runs[system][:_SEEDS_A_PANEL]:
            model = artifacts[str(run.training(artifacts))]
            if (file := model.folder / "curve.json").exists():
                training = Training(json.loads(file.read_bytes()), model.stats["best_step"])
                trainings.setdefault(system, []).append(training)
    return panel_groups(trainings, {name: experiment.model_name(name) for name in trainings})
