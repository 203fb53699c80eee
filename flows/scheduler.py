"""Going through the graph: each stage as a Prefect task, here or elsewhere."""

import heapq
from collections.abc import Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Protocol

from prefect import State, Task
from prefect.futures import PrefectFuture
from prefect.utilities.annotations import quote

from sumsift import progress
from sumsift.storage.mlflow.tracking import Tracker
from sumsift.storage.store import Store
from sumsift.tasks import prefect_tasks
from sumsift.tasks.graph import Graph, Run
from sumsift.tasks.outcome import Outcome
from sumsift.tasks.request import StageRequest
from sumsift.tasks.retries import with_retries
from sumsift.tasks.stage import Stage


class Executor(Protocol):
    """Other processes that build stages."""

    def takes(self, stage: Stage) -> bool: ...

    def submit(self, order: StageRequest, after: list[State[Any]]) -> PrefectFuture[None]: ...


class Scheduler:
    """Sends stages to their executor as soon as they are ready, and runs the others one by one."""

    def __init__(
        self,
        graph: Graph,
        store: Store,
        plugins: Path,
        reruns: dict[str, str],
        executors: Sequence[Executor],
    ) -> None:
        self.outcome = Outcome()
        self._graph, self._store, self._plugins = graph, store, plugins
        self._reruns, self._executors = reruns, executors
        self._artifacts = self.outcome.artifacts
        self._tracker: Tracker | None = Tracker(store, graph.experiment.name)
        self._states: dict[str, State[Any]] = {}
        self._returned: SimpleQueue[tuple[StageRequest, PrefectFuture[None]]] = SimpleQueue()
        self._away: dict[str, PrefectFuture[None]] = {}  # Dask drops work whose future is dropped
        self._untracked = [run for runs in graph.runs.values() for run in runs]
        self._run_ids: list[tuple[Run, str]] = []

    def build_all(self) -> None:
        stages = self._graph.stages
        position = {name: number for number, name in enumerate(stages)}
        sorter = TopologicalSorter({name: stage.needs for name, stage in stages.items()})
        sorter.prepare()
        here: list[tuple[int, str]] = []
        with progress.bar("stages", len(stages)) as advance:
            while sorter.is_active():
                for name in sorter.get_ready():
                    if not self._send_away(stages[name]):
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

    def publish(self) -> None:
        if self._graph.comparison not in self._artifacts:
            return
        built = self._graph, self._artifacts
        task = prefect_tasks.publish_results
        self.outcome.results = self._call(
            task, "report", [self._graph.comparison], *built, self._store
        )
        if self._tracker and self.outcome.results:
            arguments = self._run_ids, self.outcome.results, self._tracker
            self.outcome.mlflow_experiment = self._call(
                prefect_tasks.track_verdicts, "track/verdicts", [self._graph.comparison], *arguments
            )

    def _build(self, stage: Stage) -> None:
        built = [name for name in stage.needs if name in self._artifacts]
        if stage.name in self.outcome.failures or (
            built != stage.needs and not stage.action.tolerant
        ):
            return
        arguments = stage, self._artifacts, self._store, self._reruns.get(stage.name)
        if artifact := self._call(prefect_tasks.build_stage, stage.name, built, *arguments):
            self._artifacts[stage.name] = artifact

    def _send_away(self, stage: Stage) -> bool:
        """False if it is for this process, is already built, or cannot be built."""
        executor = next((executor for executor in self._executors if executor.takes(stage)), None)
        if not (executor and self._artifacts.keys() >= set(stage.needs)):
            return False
        arguments = stage, self._artifacts, self._store, self._plugins, self._reruns.get(stage.name)
        try:
            order = with_retries(lambda: StageRequest.of(*arguments))
            if with_retries(lambda: self._store.find(order.key, rerun=order.rerun)):
                return False
            future = executor.submit(order, [self._states[need] for need in stage.needs])
        except Exception as error:
            self.outcome.failures[stage.name] = error
            return False
        self._away[stage.name] = future
        future.add_done_callback(lambda ended: self._returned.put((order, ended)))
        return True

    def _receive(self) -> str:
        order, future = self._returned.get()
        del self._away[order.name]
        self.outcome.tasks += 1
        try:
            future.result()
            self._states[order.name] = future.state
            self._artifacts[order.name] = with_retries(lambda: order.result(self._store))
        except Exception as error:
            self.outcome.failures[order.name] = error
        return order.name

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
        self.outcome.failures[name] = result
        return None


def named(task: Task[..., Any], name: str) -> Any:
    return task.with_options(task_run_name=lambda: name)  # a string would be read as a template
