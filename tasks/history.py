"""What the store remembers of each experiment: its last finished run, and its latest keys.

runs/NAME.json       the record of that run, which `export`, `report`, `review` and `gc` read
last-keys/NAME.json  the key that each stage last had, also in a run that did not finish
"""

import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel

from sumsift.core.errors import InputError
from sumsift.core.settings import flattened
from sumsift.experiment.schema import Experiment
from sumsift.storage.store import Artifact, Store
from sumsift.tasks.build import Artifacts, build
from sumsift.tasks.data_graph import Listing
from sumsift.tasks.graph import Graph
from sumsift.tasks.stage import REFIT, Stage

FORMAT_VERSION = 1
_RUNS, _LAST_KEYS = "runs", "last-keys"
_NAMED_ENTRIES = ("selections", "labels", "models", "systems", "evaluation")

log = logging.getLogger(__name__)


class RecordedStage(BaseModel):
    key: str
    digest: str  # of its content, which a rerun may replace under the same key


class RunRecord(BaseModel):
    """A finished run. Stages that failed in it are absent."""

    format_version: int = FORMAT_VERSION
    finished: str
    settings: dict[str, Any]  # as `written_settings` gives them
    paths: list[str]  # of its corpora
    listing: Listing
    stages: dict[str, RecordedStage]

    def artifacts(self, store: Store) -> dict[str, Artifact]:
        """Those that the store still holds as they were."""
        return {
            name: found
            for name, stage in self.stages.items()
            if (found := store.find(stage.key)) and found.manifest.digest == stage.digest
        }


def written_settings(experiment: Experiment) -> dict[str, Any]:
    """What the user wrote, under keys such as `systems/plain`, without defaults and folders.

    It stays the same when sumsift is upgraded, or the project is moved.
    """
    settings = _without_folders(experiment.model_dump(mode="json", exclude_unset=True))
    for section in _NAMED_ENTRIES:
        settings |= {f"{section}/{name}": it for name, it in settings.pop(section, {}).items()}
    return dict(settings)


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    is_path = isinstance(value, str) and PurePath(value).is_absolute()
    return PurePath(value).name if is_path else value


def record_run(graph: Graph, artifacts: Artifacts, store: Store) -> None:
    name, earlier = graph.experiment.name, last_keys(graph.experiment.name, store)
    _write_record(graph, artifacts, artifacts[graph.comparison].manifest.created, store)
    # A stage that failed may find its last artifact again, and a refit follows a run.
    kept = {it: key for it, key in earlier.items() if it in graph.stages or it.startswith(REFIT)}
    _write_keys(name, kept | {stage: found.key for stage, found in artifacts.items()}, store)


def _write_record(graph: Graph, artifacts: Artifacts, finished: str, store: Store) -> RunRecord:
    record = RunRecord(
        finished=finished,
        settings=written_settings(graph.experiment),
        paths=graph.experiment.data.places(),
        listing=graph.listing,
        stages={
            name: RecordedStage(key=found.key, digest=found.manifest.digest)
            for name, found in artifacts.items()
        },
    )
    store.backend.write(f"{_RUNS}/{graph.experiment.name}.json", record.model_dump_json(indent=2))
    return record


def read_record(name: str, store: Store) -> RunRecord | None:
    """A damaged record counts as none."""
    try:
        fields = json.loads(store.backend.read(f"{_RUNS}/{name}.json") or b"")
        if fields["format_version"] <= FORMAT_VERSION:
            return RunRecord.model_validate(fields)
    except (ValueError, KeyError, TypeError):
        return None
    raise InputError(f"{store.place} was written by a newer sumsift. Upgrade sumsift.")


def last_keys(name: str, store: Store) -> dict[str, str]:
    """Stage → key. A damaged file counts as empty."""
    try:
        return dict(json.loads(store.backend.read(f"{_LAST_KEYS}/{name}.json") or b"{}"))
    except ValueError:
        return {}


def note_key(name: str, stage: str, key: str, store: Store) -> None:
    _write_keys(name, last_keys(name, store) | {stage: key}, store)


def _write_keys(name: str, keys: dict[str, str], store: Store) -> None:
    store.backend.write(f"{_LAST_KEYS}/{name}.json", json.dumps(keys, indent=2))


def experiments_in(store: Store) -> dict[str, set[str]]:
    """Each experiment that the store remembers, with the keys that it uses."""
    used = {}
    for file in store.backend.sizes(_LAST_KEYS) | store.backend.sizes(_RUNS):
        if file.endswith(".json"):
            name = file.removesuffix(".json")
            record = read_record(name, store)
            recorded = (stage.key for stage in record.stages.values()) if record else ()
            used[name] = {*last_keys(name, store).values(), *recorded}
    return {name: keys for name, keys in used.items() if keys}


def forget(name: str, store: Store) -> None:
    for folder in (_RUNS, _LAST_KEYS):
        store.backend.write(f"{folder}/{name}.json", "{}")  # a backend removes only folders


# Version 0.1 wrote no records


def migrate(experiment: Experiment, store: Store) -> RunRecord | None:
    """A record made from the experiment's last keys, if they are those of a finished run."""
    keys = last_keys(experiment.name, store)
    if not (compared := "compare" in keys and store.manifest(keys["compare"])):
        return None
    graph, artifacts = Graph(experiment), dict[str, Artifact]()
    # Rankings by the removed scorer were named for settings that it no longer has.
    rankings = (store.manifest(key) for it, key in keys.items() if it.startswith("rank/embedding"))
    known = {manifest.digest for manifest in rankings if manifest}
    for name, stage in graph.stages.items():
        found = store.find(keys[name]) if name in keys and name != graph.comparison else None
        if found and _follows_from(found, stage, known):
            if setting := next(_edits(stage, found), None):
                raise InputError(
                    f"'{experiment.name}' has changed since its last run ({name}: {setting}). "
                    "Undo that, or use `sumsift run`."
                )
            artifacts[name] = found
            known.add(found.manifest.digest)
    # The verdicts are drawn again from the stored scores, since their tables have gained columns.
    artifacts[graph.comparison] = build(graph.stages[graph.comparison], artifacts, store)
    return _write_record(graph, artifacts, compared.created, store)


def keep_last_run(experiment: Experiment, store: Store) -> None:
    """Migrate before a run changes the last keys, in case that run does not finish."""
    if not read_record(experiment.name, store):
        with suppress(InputError):
            migrate(experiment, store)


def _follows_from(artifact: Artifact, stage: Stage, known: set[str]) -> bool:
    """Whether its inputs have these digests. Last keys may stem from several runs."""
    if stage.action.reads_only_text:  # which may have been found under an alias
        return True
    inputs = artifact.manifest.recipe.inputs
    return all(known.issuperset(inputs.get(role, ())) for role in stage.inputs)


def _edits(stage: Stage, artifact: Artifact) -> Iterator[str]:
    """The settings that the experiment gives the stage, and that it was not built with."""
    given = dict(flattened(stage.action.model_dump(mode="json", exclude_unset=True)))
    built_with = dict(flattened(artifact.manifest.recipe.settings))
    for key, value in flattened(stage.action.identity()):
        is_comparable = key in given and key in built_with and not isinstance(value, list)
        if is_comparable and key != "kind" and value != built_with[key]:
            yield key
