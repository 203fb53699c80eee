"""The results of an experiment, gathered from its artifacts."""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from sumsift.corpus import generated
from sumsift.evaluation.style import shortcuts
from sumsift.report.notes import about_drops, about_languages, about_overlaps, about_selection
from sumsift.report.results import Results
from sumsift.storage.store import Artifact
from sumsift.tasks.actions.evaluation import DIFFERENCES, DOCUMENTS, MEANS
from sumsift.tasks.actions.guards import COPIES
from sumsift.tasks.actions.selection import explanation_in
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import COMPARE, Graph
from sumsift.tasks.outputs.recommendation import recommendations


def gather(graph: Graph, artifacts: Artifacts) -> Results:
    means, differences, documents = comparison_in(artifacts)
    selections = dict(_selections(graph, artifacts))
    reaches = [
        text
        for name, found in selections.items()
        for text in about_selection(f"'{name}'", found.stats)
    ]
    overlaps = [text for each in artifacts.values() for text in about_overlaps(each.stats)]
    return Results(
        graph.experiment,
        means,
        differences,
        documents,
        data_statistics(graph, artifacts),
        [*reaches, *notes(graph, artifacts, means)],
        [*warnings(graph, artifacts, means), *overlaps],
        list(recommendations(graph, artifacts)),
        {name: explanation_in(found.folder) for name, found in selections.items()},
        {
            name.removeprefix("guard/"): pl.read_parquet(found.folder / COPIES)
            for name, found in artifacts.items()
            if name in ("guard/leaks", "guard/overlap")
        },
    )


def comparison_in(artifacts: Artifacts) -> list[pl.DataFrame]:
    """The means, the differences and the documents."""
    folder = artifacts[COMPARE].folder
    return [pl.read_parquet(folder / name) for name in (MEANS, DIFFERENCES, DOCUMENTS)]


def data_statistics(graph: Graph, artifacts: Artifacts) -> dict[str, dict[str, float]]:
    tokens = {"target": [graph.data.target_tokens()], "pool": graph.data.pool_tokens()}
    return {
        side: _statistics(stages, artifacts)
        for side, stages in tokens.items()
        if stages and artifacts.keys() >= set(stages)
    }


def _selections(graph: Graph, artifacts: Artifacts) -> Iterator[tuple[str, Artifact]]:
    """Each size of each selection. One that is drawn afresh for each seed has its first seed."""
    seed = graph.experiment.seeds[0]
    for name, selection in graph.experiment.selections.items():
        for size in selection.sizes:
            if (stage := graph.data.select(name, selection, seed, size)) in artifacts:
                yield stage.removeprefix("select/"), artifacts[stage]


def _statistics(tokenised: Sequence[str], artifacts: Artifacts) -> dict[str, float]:
    stats = [artifacts[name].stats for name in tokenised if artifacts[name].stats["rows"]]
    pairs = sum(each["rows"] for each in stats)
    sums: Counter[str] = Counter()
    for each in stats:
        sums.update({name: mean * each["rows"] for name, mean in each["means"].items()})
    return {"pairs": pairs} | {name: total / pairs for name, total in sums.items()}


def notes(graph: Graph, artifacts: Artifacts, means: pl.DataFrame) -> Iterator[str]:
    """Like `warnings`, they quote nothing from the corpora."""
    for name, artifact in artifacts.items():
        yield from about_drops(name, artifact.stats.get("dropped", {}))
    cut = {
        (stats["truncated_documents"], stats["rows"]): None
        for runs in graph.runs.values()
        if runs[0].predictions in artifacts
        and (stats := artifacts[runs[0].predictions].stats).get("truncated_documents")
    }
    for count, rows in cut:
        yield f"{count:,} of {rows:,} evaluated documents are longer than a model reads."
    undefined = means.filter(pl.col("undefined") > 0)
    metrics_by_counts: dict[str, list[str]] = {}
    for (metric,), rows in undefined.group_by("metric", maintain_order=True):
        counts = ", ".join(f"{n:,} of {name}" for name, n in rows["system", "undefined"].rows())
        metrics_by_counts.setdefault(counts, []).append(str(metric))
    for counts, metrics in metrics_by_counts.items():
        yield f"Undefined, and left out of the means of {', '.join(metrics)}: {counts}."


def warnings(graph: Graph, artifacts: Artifacts, means: pl.DataFrame) -> Iterator[str]:
    experiment = graph.experiment
    corpora = [*(corpus for corpus, _ in experiment.data.target.corpora()), *experiment.data.pool]
    if any(corpus.path.startswith(generated.PREFIX) for corpus in corpora):
        yield "The corpus is generated from templates: these figures say nothing about real text."
    if len(experiment.seeds) == 1 and any(runs[0].seed is not None for runs in graph.runs.values()):
        yield "With one seed, the noise of training is not in the intervals. Add seeds."
    yield from about_languages(each.stats for each in artifacts.values())
    of_system = {
        name: dict(rows["metric", "mean"].rows()) for (name,), rows in means.group_by("system")
    }
    if experiment.baseline not in of_system:
        yield f"The baseline '{experiment.baseline}' failed, so there are no verdicts."
    for name, system in experiment.systems.items():
        if system.origin in of_system and name in of_system:
            for shortcut in shortcuts(of_system[system.origin], of_system[name]):
                yield f"'{name}' {shortcut}."
