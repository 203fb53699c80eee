"""Building one stage in the store."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextvars import copy_context
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

import polars as pl

from sumsift import progress
from sumsift.corpus.shards import shards_in
from sumsift.errors import InputError
from sumsift.home import using_home
from sumsift.storage.files import cached_digest, digest_of_value
from sumsift.storage.manifest import Recipe, Stats
from sumsift.storage.store import Artifact, Store
from sumsift.tasks.reuse import add_alias, stored_equivalent
from sumsift.tasks.stage import Job, Stage, Stages, is_skipped, skip

Artifacts = Mapping[str, Artifact]  # by the name of their stage

FILES = "files"  # the role of the user's own files in a recipe

log = logging.getLogger(__name__)


def recipe_of(stage: Stage, artifacts: Artifacts, store: Store) -> Recipe:
    stage = _as_stored(stage, artifacts, store)
    recipe = _recipe(stage, artifacts, store)
    return stored_equivalent(recipe, stage, _inputs(stage, artifacts), store)


def _as_stored(stage: Stage, artifacts: Artifacts, store: Store) -> Stage:
    """The stage with its inputs in the first release's order, if it was built so."""
    if stage.released_inputs:
        released = stage.model_copy(update={"inputs": stage.released_inputs})
        if store.find(_recipe(released, artifacts, store).key):
            return released
    return stage


def _recipe(stage: Stage, artifacts: Artifacts, store: Store) -> Recipe:
    inputs = {
        role: [artifact.manifest.digest for artifact in built]
        for role, built in _inputs(stage, artifacts).items()
    }
    if files := stage.action.files():
        inputs[FILES] = [digest_of_value([_digest(file, store) for file in files])]
    corrections = stage.action.corrections(
        lambda role: shards_in([artifacts[name].folder for name in stage.inputs[role]])
    )
    settings = stage.action.identity() | ({"corrections": corrections} if corrections else {})
    return Recipe(settings=settings, inputs=inputs)


def build(stage: Stage, artifacts: Artifacts, store: Store, rerun: str | None = None) -> Artifact:
    """With the id of a rerun, the stage is built unless that same rerun has built it."""
    planned, stage = stage, _as_stored(stage, artifacts, store)
    recipe = _recipe(stage, artifacts, store)

    def make(out: Path, checkpoints: Path) -> Stats:
        folders = {
            role: [artifact.folder for artifact in built]
            for role, built in _inputs(stage, artifacts).items()
        }
        inputs = (folder for own in folders.values() for folder in own)
        if not stage.action.takes_skipped and any(map(is_skipped, inputs)):
            return skip(out)
        with progress.labelled(stage.name), using_home(store.home):
            stats = stage.action.run(Job(folders, out, checkpoints))
        if _recipe(stage, artifacts, store) != recipe:
            raise InputError(f"a file changed while {stage.name} read it. Run the command again.")
        return stats

    artifact = store.obtain(recipe_of(stage, artifacts, store), make, rerun=rerun)
    add_alias(recipe, planned, _inputs(planned, artifacts), artifact, store)
    if artifact.built_now:
        log.debug("built %s in %.1f s", stage.name, artifact.manifest.seconds)
    return artifact


def build_all(stages: Stages, store: Store) -> Iterator[tuple[str, Artifact]]:
    """Each stage as it ends. A few run at once, since no stage keeps every core busy throughout."""
    order = TopologicalSorter({name: stage.needs for name, stage in stages.items()})
    order.prepare()
    artifacts: dict[str, Artifact] = {}
    running: dict[Future[Artifact], str] = {}
    executor = ThreadPoolExecutor(max(2, pl.thread_pool_size() // 4))
    try:
        while order.is_active():
            for name in order.get_ready():
                work = partial(build, stages[name], artifacts, store)
                running[executor.submit(copy_context().run, work)] = name
            ended = next(as_completed(running))
            name = running.pop(ended)
            artifacts[name] = ended.result()
            order.done(name)
            yield name, artifacts[name]
    finally:
        executor.shutdown(wait=False, cancel_futures=True)  # so that a mistake is told at once


def build_only(stages: Mapping[str, Stage], wanted: Sequence[str], store: Store) -> list[Artifact]:
    """The artifacts of the wanted stages. It builds only what they need."""
    needed = set(wanted)
    for name in reversed(list(stages)):
        needed.update(stages[name].needs if name in needed else ())
    artifacts = dict(build_all(Stages({n: stages[n] for n in stages if n in needed}), store))
    return [artifacts[name] for name in wanted]


def _inputs(stage: Stage, artifacts: Artifacts) -> dict[str, list[Artifact]]:
    """A role counts only if all of it is built. Only a tolerant stage is run without one."""
    return {
        role: [artifacts[name] for name in names]
        for role, names in stage.inputs.items()
        if all(name in artifacts for name in names)
    }


def _digest(file: Path, store: Store) -> str:
    try:
        return cached_digest(file, store.home / "digests")
    except OSError as error:
        raise InputError(f"{error.filename} cannot be used: {error.strerror}.") from None
