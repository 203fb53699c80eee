"""A run with nothing to build: it writes its outputs again, which needs no flow and no server."""

import logging

from sumsift.storage.locations import results_folder
from sumsift.storage.mlflow.tracking import Tracker
from sumsift.storage.store import Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome
from sumsift.tasks.outputs.records import compared_metrics, record_of, verdict_tags
from sumsift.tasks.outputs.report import publish
from sumsift.tasks.plan import built, remember

log = logging.getLogger(__name__)


def refresh(graph: Graph, store: Store) -> Outcome | None:
    """None, which leaves it to the flow, if there is work to build or promote, or an error."""
    artifacts, name = dict(built(graph, store)), graph.experiment.name
    if len(artifacts) < len(graph.stages) or graph.experiment.promote:
        return None
    tracker, runs = Tracker(store, name), [run for own in graph.runs.values() for run in own]
    try:
        remember(graph, artifacts, store)
        results = publish(graph, artifacts, store)
        tags = {
            tracker.log(record_of(run, graph, artifacts)): verdict_tags(run, results)
            for run in runs
        }
        tracked = tracker.mark_current(tags, compared_metrics(results), results.ranked)
    except Exception as error:  # the flow retries it, and reports it as it does any failure
        log.debug("The outputs need a flow: %s", type(error).__name__)
        return None
    folder = results_folder(store.home, name)
    return Outcome(graph, folder, artifacts, results=results, mlflow_experiment=tracked)
