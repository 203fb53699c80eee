"""One run of an experiment: its stages, and then its record, its results and MLflow."""

from functools import partial

from sumsift.core import progress
from sumsift.report.results import Results
from sumsift.storage.locations import results_folder
from sumsift.storage.mlflow.tracking import Tracker
from sumsift.tasks import history
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome
from sumsift.tasks.outputs.promotion import promote
from sumsift.tasks.outputs.records import compared_metrics, record_of, verdict_tags
from sumsift.tasks.outputs.report import publish
from sumsift.tasks.plan import with_dependants
from sumsift.tasks.retries import with_retries
from sumsift.tasks.runs import Run
from sumsift.tasks.scheduler import Scheduler


def run_graph(
    graph: Graph, scheduler: Scheduler, rerun: str | None = None, run_id: str = ""
) -> Outcome:
    """`rerun` names a stage to build again. Under one `run_id`, that happens only once."""
    store, name = scheduler.store, graph.experiment.name
    reruns = dict.fromkeys(with_dependants(graph.stages, rerun), run_id) if rerun else {}
    outcome = Outcome(graph, results_folder(store.home, name), failures=scheduler.failures)
    tracking = _Tracking(outcome, scheduler)
    with_retries(lambda: history.keep_last_run(graph.experiment, store))
    with progress.bar("steps of the run", len(graph.stages)) as advance:
        for stage in scheduler.build(graph.stages, reruns):
            if artifact := scheduler.artifacts.get(stage):
                outcome.artifacts[stage] = artifact
                if artifact.built_now:
                    with_retries(partial(history.note_key, name, stage, artifact.key, store))
            tracking.log_whole_runs()
            advance(1)
    if graph.comparison in outcome.artifacts:
        with_retries(lambda: history.record_run(graph, outcome.artifacts, store))
        _publish(outcome, scheduler, tracking)
    return outcome


def _publish(outcome: Outcome, scheduler: Scheduler, tracking: "_Tracking") -> None:
    graph, artifacts, store = outcome.graph, outcome.artifacts, scheduler.store
    after, show = [graph.comparison], scheduler.runner.show

    def report() -> Results:
        show(results := publish(graph, artifacts, store))
        return results

    if not (results := scheduler.attempt("report", after, report)):
        return
    outcome.results = results
    outcome.mlflow_experiment = tracking.log_verdicts(results)
    if rule := graph.experiment.promote:

        def promotion() -> str:
            show(said := promote(rule, results, graph, artifacts, store))
            return said

        outcome.promotion = scheduler.attempt("promote", after, promotion)


class _Tracking:
    """Sends each system's runs to MLflow as soon as they are whole, until MLflow fails."""

    def __init__(self, outcome: Outcome, scheduler: Scheduler) -> None:
        self._graph, self._artifacts = outcome.graph, outcome.artifacts
        self._attempt = scheduler.attempt
        self._tracker = Tracker(scheduler.store, self._graph.experiment.name)
        self._waiting = [run for runs in self._graph.runs.values() for run in runs]
        self._logged: dict[str, Run] = {}  # by MLflow's id
        self._has_failed = False  # each further run would wait for it as long

    def log_whole_runs(self) -> None:
        for run in [it for it in self._waiting if self._artifacts.keys() >= set(it.stages)]:
            if self._has_failed:
                return
            self._waiting.remove(run)
            if run_id := self._attempt(f"track/{run.label}", run.stages, partial(self._log, run)):
                self._logged[run_id] = run
            else:
                self._has_failed = True

    def log_verdicts(self, results: Results) -> str | None:
        """The id of MLflow's experiment."""

        def mark() -> str:
            tags = {run_id: verdict_tags(run, results) for run_id, run in self._logged.items()}
            return self._tracker.mark_current(tags, compared_metrics(results), results.ranked)

        after = [self._graph.comparison]
        return None if self._has_failed else self._attempt("track/verdicts", after, mark)

    def _log(self, run: Run) -> str:
        return self._tracker.log(record_of(run, self._graph, self._artifacts))
