"""Finding a model again after a file was renamed.

A key covers all of each input, with the names of its files, which no model ever sees.
"""

import hashlib
from collections.abc import Mapping, Sequence

import pyarrow.parquet as pq

from sumsift.core.files import digest_of_value, write_atomically
from sumsift.corpus.shards import shards_in
from sumsift.storage.manifest import Recipe
from sumsift.storage.store import Artifact, Store
from sumsift.tasks.stage import Stage

Inputs = Mapping[str, Sequence[Artifact]]  # by role

_ALIASES = "aliases"  # in the store: a key made from the inputs' text -> an artifact's key
_TEXT_COLUMNS = ["document", "summary", "references"]


def stored_equivalent(recipe: Recipe, stage: Stage, inputs: Inputs, store: Store) -> Recipe:
    """The recipe of an artifact with the same result, if the store has none of this very one."""
    if stage.action.reads_only_text and not store.find(recipe.key):
        key = store.backend.read(_alias(recipe, stage, inputs, store))
        if key and (found := store.find(key.decode())):
            return found.manifest.recipe
    return recipe


def add_alias(
    recipe: Recipe, stage: Stage, inputs: Inputs, artifact: Artifact, store: Store
) -> None:
    """Let the stage find its artifact again when the same texts come from files of other names."""
    if stage.action.reads_only_text:
        alias = _alias(recipe, stage, inputs, store)
        if store.backend.read(alias) != artifact.key.encode():
            store.backend.write(alias, artifact.key)


def _alias(recipe: Recipe, stage: Stage, inputs: Inputs, store: Store) -> str:
    """It is the stage's own, so another stage that ends meanwhile cannot change this one's key."""
    texts = {role: [_text_digest(each, store) for each in built] for role, built in inputs.items()}
    return f"{_ALIASES}/{digest_of_value([stage.name, recipe.settings, texts])}"


def _text_digest(artifact: Artifact, store: Store) -> str:
    """Of the texts of its records, in order. An artifact without records counts whole."""
    if not any(name.startswith("part-") for name in artifact.manifest.files):
        return artifact.manifest.digest
    cached = store.home / "digests" / f"text-{artifact.manifest.digest}"
    if not cached.exists():
        digest = hashlib.sha256()
        for shard in shards_in([artifact.folder]):
            with pq.ParquetFile(shard) as file:
                for batch in file.iter_batches(1000, columns=_TEXT_COLUMNS):
                    for row in zip(*batch.to_pydict().values(), strict=True):
                        digest.update(ascii(row).encode())
            digest.update(b"\n")
        write_atomically(cached, digest.hexdigest())
    return cached.read_text(encoding="utf-8")
