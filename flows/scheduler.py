"""The scheduler, which runs each stage of a graph as a Prefect task, here or on an executor."""

import heapq
from collections.abc import Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import Any, Protocol

from prefect import State, Task
from prefect.futures import PrefectFuture
from prefect.utilities.annotations import quote

from sumsift import disk, progress
from sumsift.plugins import is_interactive
from sumsift.storage.locations import results_folder
from sumsift.storage.mlflow.tracking import Tracker
from sumsift.storage.store import Store
from sumsift.tasks import prefect_tasks
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome
from sumsift.tasks.plan import remember, with_dependants
from sumsift.tasks.request import StageRequest
from sumsift.tasks.retries import with_retries
from sumsift.tasks.runs import Run
from sumsift.tasks.stage import Stage


class Executor(Protocol):
    """Other processes that build stages."""

    def takes(self, stage: Stage) -> bool: ...

    def submit(self, request: StageRequest, after: list[State[Any]]) -> PrefectFuture[None]: ...


class Scheduler:
    """Sends stages to their executor as soon as they are ready, and runs the others one by one."""

    def __init__(self, graph: Graph, store: Store, plugins: Path) -> None:
        self.outcome = Outcome(graph, results_folder(store.home, graph.experiment.name))
        self.cancelled = Event()
        self._graph, self.store, self._plugins = graph, store, plugins
        self._reruns: dict[str, str] = {}  # stage → the id of the run that forces it
        self._executors: Sequence[Executor] = ()
        self._artifacts = self.outcome.artifacts
        self._tracker: Tracker | None = Tracker(store, graph.experiment.name)
        self._states: dict[str, State[Any]] = {}
        self._returned: SimpleQueue[tuple[StageRequest, PrefectFuture[None]]] = SimpleQueue()
        self._submitted: dict[str, PrefectFuture[None]] = {}  # or Dask would drop the work
        self._untracked = [run for runs in graph.runs.values() for run in runs]
        self._run_ids: list[tuple[Run, str]] = []

    def run(self, executors: Sequence[Executor], rerun: str | None, run_id: str) -> Outcome:
        self._executors = executors
        if rerun:  # marked with the run's id, so that Retry keeps what the first attempt rebuilt
            self._reruns = dict.fromkeys(with_dependants(self._graph.stages, rerun), run_id)
        self._build_all()
        with_retries(lambda: remember(self._graph, self._artifacts, self.store))
        self._publish()
        return self.outcome

    def _build_all(self) -> None:
        stages = self._graph.stages
        position = {name: number for number, name in enumerate(stages)}
        sorter = TopologicalSorter({name: stage.needs for name, stage in stages.items()})
        sorter.prepare()
        here: list[tuple[int, str]] = []
        with progress.bar("stages", len(stages)) as advance:
            while sorter.is_active():
                if self.cancelled.is_set():
                    raise KeyboardInterrupt
                for name in sorter.get_ready():
                    if not self._submit(stages[name]):
                        heapq.heappush(here, (position[name], name))
                if here and self._returned.empty():
                    _, name = heapq.heappop(here)
                    self._build(stages[name])
                else:
                    name = self._receive()
                if stages[name].action.essential and name in self.outcome.failures:
                    return
                self._track_finished_runs()
                sorter.done(name)
                advance(1)

    def _publish(self) -> None:
        graph, outcome, after = self._graph, self.outcome, [self._graph.comparison]
        if graph.comparison not in self._artifacts:
            return
        task = prefect_tasks.publish_results
        outcome.results = self._call(task, "report", after, graph, self._artifacts, self.store)
        if self._tracker and outcome.results:
            arguments = self._run_ids, outcome.results, self._tracker
            outcome.mlflow_experiment = self._call(
                prefect_tasks.track_verdicts, "track/verdicts", after, *arguments
            )
        if graph.experiment.promote and outcome.results:
            known = outcome.results, graph, self._artifacts, self.store
            outcome.promotion = self._call(prefect_tasks.promote_best, "promote", after, *known)

    def _build(self, stage: Stage) -> None:
        built = [name for name in stage.needs if name in self._artifacts]
        if stage.name in self.outcome.failures or (
            built != stage.needs and not stage.action.tolerant
        ):
            return
        arguments = stage, self._artifacts, self.store, self._reruns.get(stage.name)
        if artifact := self._call(prefect_tasks.build_stage, stage.name, built, *arguments):
            self._artifacts[stage.name] = artifact

    def _submit(self, stage: Stage) -> bool:
        """Hand the stage to an executor. False if it stays here, is built, or cannot be built."""
        executor = next((executor for executor in self._executors if executor.takes(stage)), None)
        if not (executor and self._artifacts.keys() >= set(stage.needs)):
            return False
        if any(map(is_interactive, map(type, stage.action.components()))):
            return False
        arguments = stage, self._artifacts, self.store, self._plugins, self._reruns.get(stage.name)
        try:
            request = with_retries(lambda: StageRequest.of(*arguments))
            if with_retries(lambda: self.store.find(request.key, rerun=request.rerun)):
                return False
            future = executor.submit(request, [self._states[need] for need in stage.needs])
        except Exception as error:
            self._fail(stage.name, error)
            return False
        self._submitted[stage.name] = future
        future.add_done_callback(lambda ended: self._returned.put((request, ended)))
        return True

    def _receive(self) -> str:
        request, future = self._returned.get()
        del self._submitted[request.name]
        self.outcome.tasks += 1
        try:
            future.result()
            self._states[request.name] = future.state
            self._artifacts[request.name] = with_retries(lambda: request.result(self.store))
        except Exception as error:
            self._fail(request.name, error)
        return request.name

    def _track_finished_runs(self) -> None:
        """Each run reaches MLflow as soon as it is whole, not when the last one is."""
        for run in [run for run in self._untracked if self._artifacts.keys() >= set(run.stages)]:
            if not self._tracker:
                return
            self._untracked.remove(run)
            arguments = run, self._graph, self._artifacts, self._tracker
            name = f"track/{run.label}"
            if run_id := self._call(prefect_tasks.track_run, name, run.stages, *arguments):
                self._run_ids.append((run, run_id))
            else:
                self._tracker = None  # each further run would wait for it as long

    def _call(self, task: Task[..., Any], name: str, after: list[str], *arguments: Any) -> Any:
        """The task's result, or None if it failed."""
        upstream = [self._states[need] for need in after]
        # Unquoted, every argument would be searched for futures, and copied.
        state = named(task, name)(*map(quote, arguments), wait_for=upstream, return_state=True)
        self._states[name] = state
        self.outcome.tasks += 1
        result = state.result(raise_on_failure=False)
        if state.is_completed():
            return result
        self._fail(name, result)
        return None

    def _fail(self, name: str, error: BaseException) -> None:
        full = disk.full_disk_error(error, self.store.home)
        if full and disk.is_full(self.store.home):  # every further stage would fail too
            raise full
        self.outcome.failures[name] = full or error


def named(task: Task[..., Any], name: str) -> Any:
    return task.with_options(task_run_name=lambda: name)  # a string would be read as a template
