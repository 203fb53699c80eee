"""Before a run: which stages it would build and why, and the mistakes that show already."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sumsift.core.errors import InputError, suggest
from sumsift.core.settings import flattened
from sumsift.selection.take import Selection
from sumsift.storage.manifest import Recipe, Stats
from sumsift.storage.store import Artifact, Store
from sumsift.tasks.build import Artifacts, build, recipe_of
from sumsift.tasks.graph import Graph
from sumsift.tasks.history import last_keys
from sumsift.tasks.stage import Stage
from sumsift.tasks.subgroups import check_subgroups


@dataclass(frozen=True)
class Planned:
    stage: str
    key: str | None  # unknown until its inputs are built
    artifact: Artifact | None
    reason: str


def plan(graph: Graph, store: Store) -> list[Planned]:
    earlier = last_keys(graph.experiment.name, store)
    artifacts: dict[str, Artifact] = {}
    planned = []
    for name, stage in graph.stages.items():
        if waiting := [need for need in stage.needs if need not in artifacts]:
            planned.append(Planned(name, None, None, f"waits for {waiting[0]}"))
            continue
        recipe = recipe_of(stage, artifacts, store)
        if found := store.find(recipe.key):
            artifacts[name] = found
            planned.append(Planned(name, recipe.key, found, "up to date"))
        elif damage := store.damage(recipe.key):
            planned.append(Planned(name, recipe.key, None, f"damaged: {damage}"))
        elif last := name in earlier and store.manifest(earlier[name]):
            planned.append(Planned(name, recipe.key, None, _changes(stage, last.recipe, recipe)))
        else:
            planned.append(Planned(name, recipe.key, None, "not built yet"))
    return planned


def built(graph: Graph, store: Store) -> Artifacts:
    return {step.stage: step.artifact for step in plan(graph, store) if step.artifact}


def with_dependants(stages: Mapping[str, Stage], wanted: str) -> set[str]:
    """The stage, or all stages below a prefix such as `train/small`, and all that follow."""
    found = {name for name in stages if f"{name}/".startswith(f"{wanted.rstrip('/')}/")}
    if not found:
        hint = suggest(wanted, stages, or_else="`sumsift plan` lists them.")
        raise InputError(f"there is no stage '{wanted}'. {hint}")
    for name, stage in stages.items():
        if found.intersection(stage.needs):
            found.add(name)
    return found


def _changes(stage: Stage, old: Recipe, new: Recipe) -> str:
    def differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
        return [key for key in {**before, **after} if before.get(key) != after.get(key)]

    settings = differing(dict(flattened(old.settings)), dict(flattened(new.settings)))
    changed = [key.replace("fingerprint", "code") for key in settings]
    changed += [f"input '{role}'" for role in differing(old.inputs, new.inputs)]
    is_corrected = any(key.endswith("fingerprint") for key in settings)
    notes = {part.version_note for part in stage.action.components() if is_corrected} - {""}
    reason = f"changed: {', '.join(changed)}"
    return f"{reason} (now {'; '.join(sorted(notes))})" if notes else reason


def check_experiment(graph: Graph, store: Store) -> None:
    check_stages(graph.stages.values(), store)
    check_pool(
        [graph.stages[name] for name in graph.files["pool"]], graph.experiment.selections, store
    )
    if subgroups := graph.experiment.evaluation.subgroups:
        target = [build(graph.stages[name], {}, store) for name in graph.files["target"]]
        check_subgroups(subgroups, target)


def check_stages(stages: Iterable[Stage], store: Store) -> None:
    for stage in stages:
        stage.action.identity()  # finds the pretrained models that it names
        stage.action.check(_built(stage, store))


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
