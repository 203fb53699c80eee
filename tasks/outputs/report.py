"""The HTML report of an experiment, gathered from what is built. It reads only what it shows."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from sumsift.corpus.frames import shards_in
from sumsift.errors import InputError
from sumsift.report.curves import PanelGroup, Training, panel_groups
from sumsift.report.examples import Examples, examples
from sumsift.report.page import Page, ranked_systems, render
from sumsift.report.recommendation import Recommendation
from sumsift.report.selections import Selected, without_text
from sumsift.storage.files import write_atomically
from sumsift.storage.store import Store
from sumsift.tasks.actions.data import Ingest
from sumsift.tasks.actions.selection import explanation_in
from sumsift.tasks.build import Artifacts, recipe_of
from sumsift.tasks.graph import COMPARE, Graph
from sumsift.tasks.outputs.recommendation import origin_of
from sumsift.tasks.outputs.results import comparison_in, data_statistics, notes, warnings
from sumsift.tasks.plan import plan

# Every verdict is shown. These keep the rest of the page small.
_SELECTIONS, _PANELS, _SEEDS_A_PANEL = 12, 12, 3


def write_report(graph: Graph, store: Store, out: Path) -> Page:
    if out.is_dir() or out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: the report is one HTML file. Name one, such as report.html.")
    page = page_of(graph, _compared(graph, store))
    write_atomically(out, render(page))
    return page


def _compared(graph: Graph, store: Store) -> Artifacts:
    """What is built. After a failure that includes the comparison of the other systems."""
    steps = plan(graph, store)
    artifacts = {step.stage: step.artifact for step in steps if step.artifact}
    if not (comparison := store.find(recipe_of(graph.stages[COMPARE], artifacts, store).key)):
        first = next(step for step in steps if not step.artifact)
        raise InputError(
            f"'{graph.experiment.name}' is not built as the file now defines it "
            f"({first.stage}: {first.reason}). Use `sumsift run`."
        )
    return artifacts | {COMPARE: comparison}


def page_of(graph: Graph, artifacts: Artifacts) -> Page:
    experiment = graph.experiment
    means, differences, documents = comparison_in(artifacts)
    ranked = ranked_systems(means, experiment.evaluation.primary_column)
    recommendations = [
        Recommendation(system, str(experiment.swept(system)), **artifacts[sweep.choice].stats)
        for system, sweep in graph.sweeps.items()
        if sweep.choice in artifacts
    ]
    selections = list(islice(_selections(graph, artifacts, recommendations), _SELECTIONS))
    trained = [name for name in ranked if graph.runs[name][0].seed is not None]
    has_examples = experiment.log_text and ranked
    return Page(
        experiment=experiment,
        compared_at=artifacts[COMPARE].manifest.created,
        means=means,
        differences=differences,
        failed=dict(_failed(graph, artifacts)),
        data=data_statistics(graph, artifacts),
        notes=list(notes(graph, artifacts, means)),
        warnings=[*warnings(graph, artifacts, means), *_overlaps(artifacts)],
        recommendations=recommendations,
        selections=selections if experiment.log_text else without_text(selections, _files(graph)),
        curves=_curves(graph, artifacts, trained),
        trained_runs=len(trained) * len(experiment.seeds),
        examples=_examples(graph, artifacts, documents, ranked) if has_examples else None,
    )


def _failed(graph: Graph, artifacts: Artifacts) -> Iterator[tuple[str, str]]:
    def cause(stage: str) -> str:
        missing = [need for need in graph.stages[stage].needs if need not in artifacts]
        return cause(missing[0]) if missing else stage

    for system, stages in graph.stages[COMPARE].inputs.items():
        if missing := [stage for stage in stages if stage not in artifacts]:
            yield system, cause(missing[0])


def _overlaps(artifacts: Artifacts) -> Iterator[str]:
    """Unlike the terminal's warning, it names no id."""
    overlaps = [each for found in artifacts.values() for each in found.stats.get("overlaps", [])]
    if counts := ", ".join("{rows:,} of {split} in {copy_in}".format(**each) for each in overlaps):
        yield f"Target documents have copies in another split, which flatters the scores: {counts}."


def _selections(
    graph: Graph, artifacts: Artifacts, recommendations: Sequence[Recommendation]
) -> Iterator[Selected]:
    """Each with its first seed, and at the size that was recommended, or else at its largest."""
    chosen = {each.selection: each.n for each in recommendations if each.n}
    for name, selection in graph.experiment.selections.items():
        size = chosen.get(name, selection.sizes[-1])
        stage = graph.data.select(name, selection, graph.experiment.seeds[0], size)
        if found := artifacts.get(stage):
            yield Selected(name, found.stats, explanation_in(found.folder))


def _files(graph: Graph) -> set[str]:
    actions = (stage.action for stage in graph.stages.values())
    return {action.part.name for action in actions if isinstance(action, Ingest)}


def _curves(graph: Graph, artifacts: Artifacts, trained: Sequence[str]) -> list[PanelGroup]:
    experiment = graph.experiment
    trainings: dict[str, list[Training]] = {}
    for system in sorted(trained, key=lambda name: name != experiment.baseline)[:_PANELS]:
        for run in graph.runs[system][:_SEEDS_A_PANEL]:
            model = artifacts[str(origin_of(run, graph, artifacts))]
            curve = json.loads((model.folder / "curve.json").read_bytes())
            trainings.setdefault(system, []).append(Training(curve, model.stats["best_step"]))
    systems = experiment.systems
    models = {name: str(systems[systems[name].origin or name].model) for name in trainings}
    return panel_groups(trainings, models)


def _examples(
    graph: Graph, artifacts: Artifacts, documents: pl.DataFrame, ranked: Sequence[str]
) -> Examples:
    best_seeds = {
        name: choice.stats["seed"] if (choice := artifacts.get(f"choose/{name}")) else runs[0].seed
        for name, runs in graph.runs.items()
    }
    shards = shards_in([artifacts[graph.runs[ranked[0]][0].rows].folder])
    return examples(graph.experiment, documents, ranked, best_seeds, partial(_records, shards))


def _records(shards: Sequence[Path], numbers: list[int]) -> pl.DataFrame:
    scans = (pl.scan_parquet(s, glob=False).select("id", "document", "summary") for s in shards)
    rows = pl.concat(scans).with_row_index("row").filter(pl.col("row").is_in(numbers))
    return rows.collect(engine="streaming")
