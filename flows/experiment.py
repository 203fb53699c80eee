"""The flow: every stage of an experiment, as a Prefect task."""

from pathlib import Path
from typing import Any

from prefect import State, Task, flow
from prefect.utilities.annotations import quote

from sumsift import progress
from sumsift.experiment.load import load_experiment
from sumsift.storage.store import Store
from sumsift.storage.tracking import Tracker
from sumsift.tasks.graph import COMPARE, Graph, Run
from sumsift.tasks.outcome import Outcome, RunFailedError
from sumsift.tasks.plan import remember, with_dependants
from sumsift.tasks.prefect_tasks import build_stage, track_run, track_verdicts
from sumsift.tasks.stage import Stage


@flow(name="sumsift", persist_result=False)
def run_experiment(experiment: str, home: str, rerun: str | None = None) -> Outcome:
    """Build what is missing, and `rerun` with all that follows it. A failure stops only its own."""
    graph, store = Graph(load_experiment(Path(experiment))), Store(Path(home))
    walk = _Walk(graph, store, with_dependants(graph.stages, rerun) if rerun else set())
    try:
        with progress.bar("stages", len(graph.stages)) as advance:
            for stage in graph.stages.values():
                walk.build(stage)
                if stage.action.essential and stage.name in walk.outcome.failures:
                    break
                walk.track_finished_runs()
                advance(1)
        walk.track_verdicts()
    finally:
        remember(graph, walk.outcome.artifacts, store)
    if walk.outcome.failures:
        raise RunFailedError(walk.outcome)
    return walk.outcome


class _Walk:
    def __init__(self, graph: Graph, store: Store, forced: set[str]) -> None:
        self.outcome = Outcome()
        self._graph, self._store, self._forced = graph, store, forced
        self._tracker = Tracker(store.home, graph.experiment.name)
        self._states: dict[str, State[Any]] = {}
        self._untracked = [run for runs in graph.runs.values() for run in runs]
        self._run_ids: list[tuple[Run, str]] = []

    def build(self, stage: Stage) -> None:
        artifacts = self.outcome.artifacts
        built = [name for name in stage.needs if name in artifacts]
        if built != stage.needs and not stage.action.tolerant:
            return
        again = stage.name in self._forced
        if artifact := self._call(
            build_stage, stage.name, built, stage, artifacts, self._store, again
        ):
            artifacts[stage.name] = artifact

    def track_finished_runs(self) -> None:
        """Each run reaches MLflow as soon as it is whole, not when the last one is."""
        artifacts = self.outcome.artifacts
        for run in [run for run in self._untracked if artifacts.keys() >= set(run.stages)]:
            self._untracked.remove(run)
            arguments = run, self._graph, artifacts, self._tracker
            if run_id := self._call(track_run, f"track/{run.label}", run.stages, *arguments):
                self._run_ids.append((run, run_id))

    def track_verdicts(self) -> None:
        if COMPARE in self.outcome.artifacts:
            arguments = self._run_ids, self._graph, self.outcome.artifacts, self._tracker
            self._call(track_verdicts, "track/verdicts", [COMPARE], *arguments)

    def _call(self, task: Task[..., Any], name: str, after: list[str], *arguments: Any) -> Any:
        """The task's result, or None if it failed."""
        named: Any = task.with_options(task_run_name=lambda: name)
        upstream = [self._states[need] for need in after]
        # Unquoted, every argument would be searched for futures, and copied.
        state = named(*map(quote, arguments), wait_for=upstream, return_state=True)
        self._states[name] = state
        self.outcome.tasks += 1
        result = state.result(raise_on_failure=False)
        if state.is_completed():
            return result
        self.outcome.failures[name] = result
        return None
