"""Exporting a model into MLflow's registry too. It is apart because MLflow is slow to import."""

import logging
from pathlib import Path

from sumsift.storage.mlflow.registry import Version, register
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph, Run
from sumsift.tasks.outputs.export import exporting

log = logging.getLogger(__name__)


def export_and_register(
    graph: Graph, system: str, out: Path, store: Store, name: str
) -> tuple[Run, Version]:
    """If MLflow refuses, no folder is left, so the same command can be given again."""
    experiment = graph.experiment
    with exporting(graph, system, out, store) as (run, draft):
        seed = "none" if run.seed is None else str(run.seed)
        tags = {"experiment": experiment.name, "system": system, "seed": seed}
        version = register(draft, name, experiment.name, tags, store.home)
    if not experiment.log_text and run.seed is not None:
        log.warning("log_text is false, but a trained model holds words of its training data.")
    return run, version
