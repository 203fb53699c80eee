"""The runner of a flow, which makes a Prefect task of each stage, here or on an executor."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, cast

from prefect import State, Task, get_run_logger
from prefect.futures import PrefectFuture
from prefect.utilities.annotations import quote

from sumsift.core.plugins import is_interactive
from sumsift.report.results import Results
from sumsift.storage.store import Artifact, Store
from sumsift.tasks import prefect_tasks
from sumsift.tasks.build import Artifacts
from sumsift.tasks.request import StageRequest
from sumsift.tasks.retries import with_retries
from sumsift.tasks.run_log import attach_results
from sumsift.tasks.scheduler import Collect, Result, Runner
from sumsift.tasks.stage import Stage


class Executor(Protocol):
    """Other processes that build stages."""

    def takes(self, stage: Stage) -> bool: ...

    def submit(self, request: StageRequest, after: list[State[Any]]) -> PrefectFuture[None]: ...


class PrefectRunner(Runner):
    def __init__(self, executors: Sequence[Executor], plugins: Path) -> None:
        self.tasks = 0  # that have ended, in any state
        self._executors, self._plugins = executors, plugins
        self._states: dict[str, State[Any]] = {}

    def call(self, name: str, after: Sequence[str], work: Callable[[], Result]) -> Result:
        return cast(Result, self._run(prefect_tasks.do_work, name, after, work))

    def build(self, stage: Stage, inputs: Artifacts, store: Store, rerun: str | None) -> Artifact:
        task, after = prefect_tasks.build_stage, [it for it in stage.needs if it in inputs]
        return cast(Artifact, self._run(task, stage.name, after, stage, inputs, store, rerun))

    def submit(
        self,
        stage: Stage,
        inputs: Artifacts,
        store: Store,
        rerun: str | None,
        ended: Callable[[], None],
    ) -> Collect | None:
        executor = next((executor for executor in self._executors if executor.takes(stage)), None)
        if not executor or any(map(is_interactive, map(type, stage.action.components()))):
            return None
        request = with_retries(lambda: StageRequest.of(stage, inputs, store, self._plugins, rerun))
        if with_retries(lambda: store.find(request.key, rerun=rerun)):
            return None
        future = executor.submit(request, [self._states[need] for need in stage.needs])
        future.add_done_callback(lambda _: ended())

        def collect() -> Artifact:
            self.tasks += 1
            future.result()
            self._states[stage.name] = future.state
            return with_retries(lambda: request.result(store))

        return collect

    def show(self, result: Results | str) -> None:
        if isinstance(result, str):
            get_run_logger().info(result)
        else:
            attach_results(result)

    def _run(self, task: Task[..., Any], name: str, after: Sequence[str], *arguments: Any) -> Any:
        upstream = [self._states[need] for need in after]
        # Unquoted, every argument would be searched for futures, and copied.
        state = named(task, name)(*map(quote, arguments), wait_for=upstream, return_state=True)
        self._states[name] = state
        self.tasks += 1
        result = state.result(raise_on_failure=False)
        if not state.is_completed():
            raise result
        return result


def named(task: Task[..., Any], name: str) -> Any:
    return task.with_options(task_run_name=lambda: name)  # a string would be read as a template
