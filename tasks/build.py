"""Building one stage in the store."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from sumsift.core import progress
from sumsift.core.allocator import release_freed_memory
from sumsift.core.errors import InputError
from sumsift.core.files import cached_digest, digest_of_value
from sumsift.core.home import using_home
from sumsift.storage.manifest import Recipe, Stats
from sumsift.storage.store import Artifact, Store
from sumsift.tasks.reuse import add_alias, stored_equivalent
from sumsift.tasks.stage import Job, Stage, is_skipped, skip

Artifacts = Mapping[str, Artifact]  # by the name of their stage

FILES = "files"  # the role of the user's own files in a recipe
_LONG_SECONDS = 5  # of a stage, beside which taking pages anew costs nothing

log = logging.getLogger(__name__)


def recipe_of(stage: Stage, artifacts: Artifacts, store: Store) -> Recipe:
    recipe = _recipe(stage, artifacts, store)
    return stored_equivalent(recipe, stage, _inputs(stage, artifacts), store)


def _recipe(stage: Stage, artifacts: Artifacts, store: Store) -> Recipe:
    inputs = {
        role: [artifact.manifest.digest for artifact in built]
        for role, built in _inputs(stage, artifacts).items()
    }
    if files := stage.action.files():
        inputs[FILES] = [digest_of_files(files, store)]
    return Recipe(settings=stage.action.identity(), inputs=inputs)


def build(stage: Stage, artifacts: Artifacts, store: Store, rerun: str | None = None) -> Artifact:
    """With the id of a rerun, the stage is built unless that same rerun has built it."""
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
    add_alias(recipe, stage, _inputs(stage, artifacts), artifact, store)
    if artifact.built_now:
        log.debug("built %s in %.1f s", stage.name, artifact.manifest.seconds)
        if artifact.manifest.seconds > _LONG_SECONDS:
            release_freed_memory()
    return artifact


def _inputs(stage: Stage, artifacts: Artifacts) -> dict[str, list[Artifact]]:
    """A role counts only if all of it is built. Only a tolerant stage is run without one."""
    return {
        role: [artifacts[name] for name in names]
        for role, names in stage.inputs.items()
        if all(name in artifacts for name in names)
    }


def digest_of_files(files: Sequence[Path], store: Store) -> str:
    try:
        return digest_of_value([cached_digest(file, store.home / "digests") for file in files])
    except OSError as error:
        raise InputError(f"{error.filename} cannot be used: {error.strerror}.") from None
