"""The scheduler, through which every stage is built."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from graphlib import TopologicalSorter
from queue import SimpleQueue
from threading import Event
from typing import TypeVar

import polars as pl

from sumsift.core import disk
from sumsift.report.results import Results
from sumsift.storage.store import Artifact, Store
from sumsift.tasks.build import Artifacts, build
from sumsift.tasks.stage import Stage

Result = TypeVar("Result")
Collect = Callable[[], Artifact]  # gives the artifact of a stage that has ended, or raises


class Runner:
    """Does the scheduler's work: here, as plain calls. A flow's runner makes tasks of it."""

    def call(self, name: str, after: Sequence[str], work: Callable[[], Result]) -> Result:
        """Do work that is no stage. `after` names the stages that it follows."""
        return work()

    def build(self, stage: Stage, inputs: Artifacts, store: Store, rerun: str | None) -> Artifact:
        return build(stage, inputs, store, rerun)

    def submit(
        self,
        stage: Stage,
        inputs: Artifacts,
        store: Store,
        rerun: str | None,
        ended: Callable[[], None],
    ) -> Collect | None:
        """Start the stage elsewhere, and call `ended` when it has. None leaves it to `build`."""
        return None

    def show(self, result: Results | str) -> None:
        """Put a result where the runner's own users look. It is called within `call`."""


class _ThreadRunner(Runner):
    """Files are read in threads of their own, so that what follows need not wait for them all."""

    def __init__(self) -> None:
        count = max(2, pl.thread_pool_size() // 4)
        self.reading, self.following = ThreadPoolExecutor(count), ThreadPoolExecutor(count)

    def submit(
        self,
        stage: Stage,
        inputs: Artifacts,
        store: Store,
        rerun: str | None,
        ended: Callable[[], None],
    ) -> Collect:
        work = partial(build, stage, inputs, store, rerun)
        threads = self.following if stage.needs else self.reading
        future = threads.submit(copy_context().run, work)
        future.add_done_callback(lambda _: ended())
        return future.result


@contextmanager
def in_threads() -> Iterator[Runner]:
    """A runner that builds a few stages at once, for those that keep only some cores busy."""
    runner = _ThreadRunner()
    try:
        yield runner
    finally:
        for threads in (runner.reading, runner.following):
            threads.shutdown(wait=False, cancel_futures=True)  # so that a mistake is told at once


class Scheduler:
    """Submits each stage as soon as it is ready, and builds those that stay here one by one."""

    def __init__(
        self, store: Store, runner: Runner | None = None, cancelled: Event | None = None
    ) -> None:
        self.store, self.runner = store, runner or Runner()
        self.artifacts: dict[str, Artifact] = {}
        self.failures: dict[str, BaseException] = {}  # both by the name of a stage or other work
        self._cancelled = cancelled or Event()
        self._built_from: dict[str, tuple[Stage, list[str]]] = {}

    def build(
        self, stages: Mapping[str, Stage], reruns: Mapping[str, str] | None = None
    ) -> Iterator[str]:
        """Yields each stage when it is over. A failure stops only the stages that need it.

        `reruns` has the stages to build again, each with the id of the run that asks for it.
        """
        reruns, position = reruns or {}, {name: number for number, name in enumerate(stages)}
        sorter = TopologicalSorter(
            {name: [it for it in stage.needs if it in stages] for name, stage in stages.items()}
        )
        sorter.prepare()
        here: list[tuple[int, str]] = []
        submitted: dict[str, Collect] = {}
        ended: SimpleQueue[str] = SimpleQueue()
        while sorter.is_active():
            if self._cancelled.is_set():
                raise KeyboardInterrupt
            for name in sorter.get_ready():
                if collect := self._submit(
                    stages[name], reruns.get(name), partial(ended.put, name)
                ):
                    submitted[name] = collect
                else:
                    heapq.heappush(here, (position[name], name))
            if here and ended.empty():
                _, name = heapq.heappop(here)
                self._build_here(stages[name], reruns.get(name))
            else:
                name = ended.get()
                self._collect(stages[name], submitted.pop(name))
            yield name
            if stages[name].action.essential and name in self.failures:
                return
            sorter.done(name)

    def obtain(self, stages: Mapping[str, Stage], wanted: Sequence[str]) -> list[Artifact]:
        """The artifacts of the wanted stages. It builds only what they need, or raises."""
        needed = set(wanted)
        for name in reversed(list(stages)):
            if name in needed:
                needed.update(stages[name].needs)
        for name in self.build({name: stage for name, stage in stages.items() if name in needed}):
            if name in self.failures:
                raise self.failures[name]
        return [self.artifacts[name] for name in wanted]

    def attempt(self, name: str, after: Sequence[str], work: Callable[[], Result]) -> Result | None:
        """Do work that is no stage. If it fails, that is noted, and the result is None."""
        with self._noting_failure(name):
            return self.runner.call(name, after, work)
        return None

    def _submit(self, stage: Stage, rerun: str | None, ended: Callable[[], None]) -> Collect | None:
        if self._built_from.get(stage.name) == self._origin(stage) and not rerun:
            return None
        self.artifacts.pop(stage.name, None)  # `train` defines some stages anew as it goes
        if self.artifacts.keys() >= set(stage.needs):
            with self._noting_failure(stage.name):
                return self.runner.submit(stage, self.artifacts, self.store, rerun, ended)
        return None

    def _build_here(self, stage: Stage, rerun: str | None) -> None:
        is_over = stage.name in self.artifacts or stage.name in self.failures
        if not is_over and (stage.action.tolerant or self.artifacts.keys() >= set(stage.needs)):
            work = partial(self.runner.build, stage, self.artifacts, self.store, rerun)
            self._collect(stage, work)

    def _collect(self, stage: Stage, collect: Collect) -> None:
        with self._noting_failure(stage.name):
            self.artifacts[stage.name] = collect()
            self._built_from[stage.name] = self._origin(stage)

    def _origin(self, stage: Stage) -> tuple[Stage, list[str]]:
        return stage, [self.artifacts[it].key for it in stage.needs if it in self.artifacts]

    @contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            full = disk.full_disk_error(error, self.store.home)
            if full and disk.is_full(self.store.home):  # every further stage would fail too
                raise full from error
            self.failures[name] = full or error
