"""An experiment's last finished run, read from its record, whatever its keys would be today."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sumsift.core.errors import InputError
from sumsift.experiment.schema import Experiment
from sumsift.storage.store import Store
from sumsift.tasks import history
from sumsift.tasks.build import FILES, Artifacts, digest_of_files
from sumsift.tasks.graph import Graph

# They decide only how results are shown or used, so they need no run.
_SHOWN = {
    "log_text",
    "promote",
    "published",
    *(f"evaluation/{key}" for key in ("subgroups", "prefer", "choose_from")),
}
_OF_EVERY_MODEL = {
    "data",
    "guards",
    "seeds",
    *(f"evaluation/{key}" for key in ("primary", "choose_by", "limit", "lead_sentences")),
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LastRun:
    graph: Graph  # with the files that the run read
    artifacts: Artifacts
    edits: frozenset[str] = frozenset()  # the settings that have changed in the file since
    damaged: tuple[str, ...] = ()  # its stages that the store has lost

    @property
    def is_whole(self) -> bool:
        """Whether its results are those of the experiment as it is written."""
        return not (self.edits or self.damaged)


def last_run(experiment: Experiment, store: Store, system: str | None = None) -> LastRun:
    """Refused if the experiment was edited since. With `system`, only its own settings count."""
    name = experiment.name
    if not (record := history.read_record(name, store) or history.migrate(experiment, store)):
        raise _not_built(name, "no run of it has finished")
    now, then = history.written_settings(experiment), record.settings
    edits = {key for key in now.keys() | then.keys() if now.get(key) != then.get(key)} - _SHOWN
    if grave := edits if system is None else edits & {*_settings_of(system, experiment)}:
        raise _not_built(name, f"changed since its last run: {', '.join(sorted(grave))}")

    artifacts = record.artifacts(store)
    damaged = tuple(stage for stage in record.stages if stage not in artifacts)
    if damaged and system is None:
        raise _not_built(name, f"{damaged[0]} is damaged or gone")
    graph = Graph(experiment, record.listing)
    if not _has_the_same_files(graph, artifacts, store):
        if experiment.data.places() != record.paths:  # another experiment of this name, perhaps
            raise _not_built(name, "its last run read other files")
        log.warning(
            "This is the run of %s. Its files have changed since: `sumsift run` takes that in.",
            record.finished[:10],
        )
    return LastRun(graph, artifacts, frozenset(edits), damaged)


def _not_built(name: str, why: str) -> InputError:
    return InputError(
        f"'{name}' is not built as the file now defines it ({why}). Use `sumsift run`."
    )


def _settings_of(name: str, experiment: Experiment) -> Iterator[str]:
    """The keys of the settings that decide a system's model."""
    yield from _OF_EVERY_MODEL
    if not (system := experiment.systems.get(name)):
        return
    yield from (f"systems/{name}", f"models/{system.model}")
    for source in system.sources:
        yield from (f"selections/{source}", f"labels/{source}")
    teachers = (experiment.labels[it].by for it in system.sources if it in experiment.labels)
    for behind in filter(None, [system.origin, *teachers]):
        yield from _settings_of(behind, experiment)


def _has_the_same_files(graph: Graph, artifacts: Artifacts, store: Store) -> bool:
    with suppress(InputError):  # a file is gone
        stages = Graph(graph.experiment).stages
        return stages.keys() == graph.stages.keys() and all(
            artifacts[name].manifest.recipe.inputs.get(FILES) == [digest_of_files(files, store)]
            for name, stage in stages.items()
            if name in artifacts and (files := stage.action.files())
        )
    return False
