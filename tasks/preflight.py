"""Mistakes that the start of each file shows, found before any server starts or any long work."""

from collections.abc import Iterable, Mapping

from sumsift.errors import InputError
from sumsift.selection.take import Selection
from sumsift.storage.manifest import Stats
from sumsift.storage.store import Store
from sumsift.tasks.build import build, recipe_of
from sumsift.tasks.graph import Graph
from sumsift.tasks.stage import Stage


def check_experiment(graph: Graph, store: Store) -> None:
    for stage in graph.stages.values():
        stage.action.identity()  # finds the pretrained models that it names
        stage.action.check(_built(stage, store))
    check_pool(
        [graph.stages[name] for name in graph.files["pool"]], graph.experiment.selections, store
    )


def check_pool(pool: Iterable[Stage], selections: Mapping[str, Selection], store: Store) -> None:
    if not selections:
        return
    largest, name = max((selection.sizes[-1], name) for name, selection in selections.items())
    rows = 0
    for stage in pool:
        counted = None if _built(stage, store) else stage.action.count_rows(largest - rows)
        rows += build(stage, {}, store).stats["rows"] if counted is None else counted
        if rows >= largest:
            return
    raise InputError(
        f"'{name}' asks for {largest:,} rows, but the pool has only {rows:,}. "
        "Lower n, or add to the pool."
    )


def _built(stage: Stage, store: Store) -> Stats | None:
    found = None if stage.needs else store.find(recipe_of(stage, {}, store).key)
    return found.stats if found else None
