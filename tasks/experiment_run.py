"""One run of an experiment: its stages, and then its record, its results and MLflow."""

from functools import partial
from typing import TYPE_CHECKING

from sumsift.core import progress
from sumsift.core.files import digest_of_value
from sumsift.report.results import Results
from sumsift.storage.locations import results_folder
from sumsift.storage.manifest import package_versions
from sumsift.storage.mlflow.receipt import Receipt
from sumsift.storage.store import Store
from sumsift.tasks import history
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome
from sumsift.tasks.outputs.report import publish
from sumsift.tasks.plan import with_dependants
from sumsift.tasks.retries import with_retries
from sumsift.tasks.scheduler import Scheduler

if TYPE_CHECKING:  # MLflow is slow to import, and a repeated run may not need it
    from sumsift.tasks.outputs.records import Tracking


def run_graph(
    graph: Graph,
    scheduler: Scheduler,
    rerun: str | None = None,
    run_id: str = "",
    tracked_as: str | None = None,
) -> Outcome:
    """`rerun` names a stage to build again. Under one `run_id`, that happens only once.

    `tracked_as` is the id of an MLflow experiment that has this very run already.
    """
    store, name = scheduler.store, graph.experiment.name
    reruns = dict.fromkeys(with_dependants(graph.stages, rerun), run_id) if rerun else {}
    outcome = Outcome(graph, results_folder(store.home, name), failures=scheduler.failures)
    outcome.mlflow_experiment = tracked_as
    tracking = None if tracked_as else _tracking(outcome, scheduler)
    with_retries(lambda: history.keep_last_run(graph.experiment, store))
    with progress.bar("steps of the run", len(graph.stages)) as advance:
        for stage in scheduler.build(graph.stages, reruns):
            if artifact := scheduler.artifacts.get(stage):
                outcome.artifacts[stage] = artifact
                if artifact.built_now:
                    with_retries(partial(history.note_key, name, stage, artifact.key, store))
            if tracking:
                tracking.log_whole_runs()
            advance(1)
    if graph.comparison in outcome.artifacts:
        with_retries(lambda: history.record_run(graph, outcome.artifacts, store))
        _publish(outcome, scheduler, tracking)
    return outcome


def receipt_of(graph: Graph, artifacts: Artifacts, store: Store) -> Receipt:
    builds = {name: [it.key, it.manifest.build] for name, it in artifacts.items()}
    told = [package_versions(), history.written_settings(graph.experiment), builds]
    return Receipt(store.home, graph.experiment.name, digest_of_value(told))


def _tracking(outcome: Outcome, scheduler: Scheduler) -> "Tracking":
    from sumsift.tasks.outputs.records import Tracking

    return Tracking(outcome, scheduler)


def _publish(outcome: Outcome, scheduler: Scheduler, tracking: "Tracking | None") -> None:
    graph, artifacts, store = outcome.graph, outcome.artifacts, scheduler.store
    after, show = [graph.comparison], scheduler.runner.show

    def report() -> Results:
        show(results := publish(graph, artifacts, store))
        return results

    if not (results := scheduler.attempt("report", after, report)):
        return
    outcome.results = results
    if tracking:
        receipt = receipt_of(graph, artifacts, store)
        outcome.mlflow_experiment = tracking.log_verdicts(results, receipt)
    if rule := graph.experiment.promote:
        from sumsift.tasks.outputs.promotion import promote

        def promotion() -> str:
            show(said := promote(rule, results, graph, artifacts, store))
            return said

        outcome.promotion = scheduler.attempt("promote", after, promotion)
