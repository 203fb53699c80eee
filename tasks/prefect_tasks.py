"""The Prefect tasks. The store is the only cache: Prefect's would hit on deleted outputs."""

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from sumsift.storage.store import Artifact, Store
from sumsift.storage.tracking import Tracker
from sumsift.tasks.build import Artifacts, build
from sumsift.tasks.graph import Graph, Run
from sumsift.tasks.records import record_of, verdict_tags
from sumsift.tasks.stage import Stage


@task(cache_policy=NO_CACHE, persist_result=False)
def build_stage(stage: Stage, inputs: Artifacts, store: Store, again: bool) -> State[Artifact]:
    artifact = build(stage, inputs, store, again=again)
    return Completed(name="Completed" if artifact.built_now else "Cached", data=artifact)


@task(cache_policy=NO_CACHE, persist_result=False)
def track_run(run: Run, graph: Graph, artifacts: Artifacts, tracker: Tracker) -> str:
    return tracker.log(record_of(run, graph, artifacts))


@task(cache_policy=NO_CACHE, persist_result=False)
def track_verdicts(
    runs: list[tuple[Run, str]], graph: Graph, artifacts: Artifacts, tracker: Tracker
) -> None:
    tracker.mark_current({run_id: verdict_tags(run, graph, artifacts) for run, run_id in runs})
