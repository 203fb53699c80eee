"""Mistakes that the start of each file shows, found before any server starts or any long work."""

from collections.abc import Iterable, Mapping

from sumsift.corpus.groups import group_column
from sumsift.corpus.ingest import column_names, count_rows, peek
from sumsift.corpus.record import SCHEMA
from sumsift.errors import InputError
from sumsift.selection.take import Selection
from sumsift.storage.store import Store
from sumsift.tasks.actions.data import Ingest
from sumsift.tasks.actions.predictions import Predictions
from sumsift.tasks.build import build, recipe_of
from sumsift.tasks.graph import Graph
from sumsift.tasks.stage import Stage


def check_experiment(graph: Graph, store: Store) -> None:
    for stage in graph.stages.values():
        action = stage.action
        if isinstance(action, Predictions):
            action.read()
        if isinstance(action, Ingest) and not _has_summaries(stage, action, store):
            raise InputError(
                f"{action.part.location} has no summaries, and an experiment needs pairs. If they "
                "are in a column of an unusual name, give {path: …, summary: COLUMN}."
            )
        action.identity()  # finds the pretrained models that it names
    if group_by := graph.experiment.data.split.group_by:
        _check_groups([graph.stages[name] for name in graph.data.target], group_by, store)
    check_pool([graph.stages[name] for name in graph.data.pool], graph.experiment.selections, store)


def check_pool(pool: Iterable[Stage], selections: Mapping[str, Selection], store: Store) -> None:
    if not selections:
        return
    largest, name = max((selection.sizes[-1], name) for name, selection in selections.items())
    rows = 0
    for stage in pool:
        if not isinstance(action := stage.action, Ingest):
            rows += build(stage, {}, store).facts["rows"]
        elif found := store.find(recipe_of(stage, {}, store).key):
            rows += found.facts["rows"]
        else:
            rows += count_rows(action.part, action.reading, largest - rows)
        if rows >= largest:
            return
    raise InputError(
        f"'{name}' asks for {largest:,} rows, but the pool has only {rows:,}. "
        "Lower n, or add to the pool."
    )


def _check_groups(target: Iterable[Stage], group_by: str, store: Store) -> None:
    """A file that is already read is not fetched again for this: its split fails soon enough."""
    for stage in target:
        action = stage.action
        if isinstance(action, Ingest) and not store.find(recipe_of(stage, {}, store).key):
            names = {*SCHEMA.names, *column_names(action.part, action.reading)}
            group_column(sorted(names), group_by)


def _has_summaries(stage: Stage, action: Ingest, store: Store) -> bool:
    if found := store.find(recipe_of(stage, {}, store).key):
        return bool(found.facts["has_summaries"] or not found.facts["rows"])
    return "summary" in peek(action.part, action.reading)
