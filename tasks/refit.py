"""Refitting: a run's model learns from the held-out pairs too."""

from collections.abc import Sequence

from sumsift.core.errors import InputError
from sumsift.experiment.system import TARGET, First
from sumsift.storage.store import Artifact
from sumsift.tasks import history
from sumsift.tasks.actions.data import Correct, Sample
from sumsift.tasks.actions.guards import Repair
from sumsift.tasks.actions.training import Train
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.runs import Run
from sumsift.tasks.scheduler import Scheduler
from sumsift.tasks.stage import PHASE, REFIT, START, Stages

HELD_OUT = ("validation", "test")


def can_refit(run: Run, graph: Graph, artifacts: Artifacts) -> bool:
    system = graph.experiment.systems.get(run.system)
    while system and system.only_reranks:
        system = graph.experiment.systems[str(system.origin)]
    if not system or system.keep or not any(TARGET in phase for phase in system.train_on):
        return False
    return isinstance(graph.stages[str(run.training(artifacts))].action, Train)


def refitted(
    run: Run, graph: Graph, scheduler: Scheduler, splits: Sequence[str] = HELD_OUT
) -> Artifact:
    """A model that can go on from its weights does so, and any other is trained anew.

    The scheduler holds the artifacts of the run's experiment.
    """
    artifacts, name = scheduler.artifacts, REFIT + run.label
    stage = graph.stages[str(run.training(artifacts))]
    if not (can_refit(run, graph, artifacts) and isinstance(stage.action, Train)):
        raise InputError(
            f"'{run.system}' cannot be refitted: that needs a system that is trained on the "
            "target, without SCST or keep. Export it as it is."
        )
    if not artifacts.keys() >= {stage.name, *stage.needs, *graph.splits.values()}:
        raise InputError(f"the data of '{run.system}' is damaged or gone. Use `sumsift run`.")
    stages, model, corrections = Stages(), stage.action.model, graph.files["corrections"]
    held_out = [it for it in map(graph.splits.__getitem__, splits) if artifacts[it].stats["rows"]]
    inputs = {"target": [graph.splits["train"], *held_out]}
    for action in (graph.stages[need].action for need in stage.needs):
        if isinstance(action, Repair):
            held_out = [stages.add(f"{name}/repair", action, rows=held_out)]

    def corrected(rows: list[str], *without: str) -> list[str]:
        if not corrections:
            return rows
        closed = [graph.splits[split] for split in HELD_OUT if split not in splits]
        given = {"rows": rows, "corrections": corrections, "held_out": [*closed, *without]}
        return [stages.add(f"{name}/correct", Correct(), **given)]

    if model.supports_start:
        # Corrections are new only if training may have missed them: more passes would overfit.
        is_cut_short = artifacts[stage.name].stats.get("steps_left_out")
        has_met_all = (getattr(model, "epochs", None) or 0) >= 1 and not is_cut_short
        new = corrected(held_out, graph.splits["train"]) if has_met_all else corrected(held_out)
        # Each new pair twice, among as many old ones, so that it forgets nothing.
        sources = [*inputs["target"][1:], *([] if has_met_all else corrections)]
        count = sum(artifacts[it].stats["rows"] for it in sources)
        old = stages.add(f"{name}/sample", Sample(limit=count), rows=stage.phases[-1])
        rows = [old, *new, *new]
        inputs |= {START: [stage.name], "epoch": rows, f"{PHASE}_1": rows}
        minutes = getattr(model, "minutes", None)
        model = First(train_on=(TARGET,), minutes=minutes and minutes / 2).applied_to(model)
    else:
        *earlier, last = stage.phases
        for number, phase in enumerate([*earlier, corrected([*last, *held_out])], 1):
            inputs[f"{PHASE}_{number}"] = phase
    stages.add(name, stage.action.model_copy(update={"model": model}), **inputs)
    [artifact] = scheduler.obtain(stages, [name])
    for each in stages:
        history.note_key(graph.experiment.name, each, artifacts[each].key, scheduler.store)
    return artifact
