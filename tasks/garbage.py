"""Garbage collection: finding and removing the artifacts that no experiment needs."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sumsift.core.errors import InputError, suggest
from sumsift.storage.backends.base import BusyError
from sumsift.storage.liveness import is_alive, run_markers
from sumsift.storage.store import CHECKPOINT, MANIFEST, Store
from sumsift.tasks.graph import Graph
from sumsift.tasks.history import experiments_in
from sumsift.tasks.plan import plan

_KEY = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Garbage:
    folder: str  # a key, or a build below one
    kind: str
    size: int

    @property
    def key(self) -> str:
        return self.folder.partition("/")[0]


def find_garbage(
    graphs: Iterable[Graph], store: Store, forgotten: Collection[str] = ()
) -> list[Garbage]:
    """What neither these graphs need, nor the latest run of an experiment that is kept."""
    # Listed before planning, so that what a run adds meanwhile is not taken for garbage.
    sizes: dict[str, Counter[str]] = {}
    for name, size in store.backend.sizes("").items():
        key, _, rest = name.partition("/")
        if _KEY.fullmatch(key) and ("/" in rest or rest == MANIFEST):
            sizes.setdefault(key, Counter())[rest.split("/")[0]] += size
    needed = {step.key for graph in graphs for step in plan(graph, store)}
    experiments = experiments_in(store)
    for name in set(forgotten) - set(experiments):
        raise InputError(f"the store has no experiment '{name}'. {suggest(name, experiments)}")
    needed.update(*(keys for name, keys in experiments.items() if name not in forgotten))

    garbage = []
    for key, folders in sizes.items():
        found = store.manifest(key)
        kind = found.recipe.settings["kind"] if found else "unfinished"
        if key not in needed:
            garbage.append(Garbage(key, kind, folders.total()))
        elif found:
            replaced = folders.keys() - {MANIFEST, CHECKPOINT, found.build}
            garbage += [Garbage(f"{key}/{old}", kind, folders[old]) for old in sorted(replaced)]
    return garbage


def remove(garbage: Iterable[Garbage], store: Store) -> list[Garbage]:
    """Remove the garbage, except what another machine is building, and return what went."""
    if any(map(is_alive, run_markers(store.home))):
        raise InputError(
            "a run is going on, and may be reading these. Try again when it has ended."
        )
    removed = []
    for each in garbage:
        try:
            with store.backend.locked(each.key, wait=False):
                found = store.manifest(each.key)
                if not (found and each.folder == f"{each.key}/{found.build}"):
                    store.backend.remove(each.folder)
                    removed.append(each)
        except BusyError:
            continue
    return removed
