"""The Prefect tasks. The store is the only cache: Prefect's would hit on deleted outputs."""

import gc
import sys
import traceback
from collections.abc import Callable
from typing import Any

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from sumsift.storage.store import Artifact, Store
from sumsift.tasks.build import Artifacts, build
from sumsift.tasks.request import StageRequest
from sumsift.tasks.retries import DELAYS, is_transient
from sumsift.tasks.run_log import logged
from sumsift.tasks.stage import Stage


def _should_retry(task: object, task_run: object, state: State[Any]) -> bool:
    return is_transient(state.data)


def _freeing_memory(work: Callable[[], Artifact]) -> Artifact:
    """An error keeps its traceback only as text, since its frames hold the model and optimiser."""
    try:
        return work()
    except Exception as error:
        error.add_note("".join(traceback.format_exception(error)).rstrip())
        error.__cause__ = error.__context__ = None
        if isinstance(error, AttributeError):
            error.obj = None
        failure = error.with_traceback(None)
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
    raise failure


retried_task = task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=len(DELAYS),
    retry_delay_seconds=list(DELAYS),
    retry_condition_fn=_should_retry,
)


@retried_task
def build_stage(
    stage: Stage, inputs: Artifacts, store: Store, rerun: str | None
) -> State[Artifact]:
    artifact = _freeing_memory(
        lambda: logged(stage.inputs, lambda: build(stage, inputs, store, rerun))
    )
    return Completed(name="Completed" if artifact.built_now else "Cached", data=artifact)


@retried_task
def build_request(request: StageRequest) -> None:
    _freeing_memory(lambda: logged(request.stage["inputs"], request.build))


@retried_task
def do_work(work: Callable[[], Any]) -> State[Any]:
    return Completed(data=work())
