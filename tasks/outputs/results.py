"""The results of an experiment, assembled once for the terminal, the report and MLflow."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from sumsift.corpus.shards import read_records, shards_in
from sumsift.evaluation.statistics import Scores
from sumsift.experiment.options import differences
from sumsift.experiment.schema import LEAD
from sumsift.report.checks import output_cautions
from sumsift.report.choices import Choice
from sumsift.report.results import Recommendation, Results
from sumsift.report.selections import Selected, unranked
from sumsift.report.subgroups import subgroup_scores
from sumsift.report.wording import about_drops
from sumsift.tasks.actions.evaluation import CONTROLS, DIFFERENCES, DOCUMENTS, MEANS, scores_by_seed
from sumsift.tasks.actions.guards import COPIES, REPAIRS
from sumsift.tasks.actions.selection import SELECTION, explanation_in
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.cautions import run_cautions
from sumsift.tasks.outputs.teachings import teachings
from sumsift.tasks.subgroups import grouping_columns


def gather(graph: Graph, artifacts: Artifacts) -> Results:
    comparison = artifacts[graph.comparison]
    means = pl.read_parquet(comparison.folder / MEANS)
    guards = {name: artifacts[it] for name, it in graph.guards.items() if it in artifacts}
    copies = {name: pl.read_parquet(found.folder / COPIES) for name, found in guards.items()}
    evaluated = artifacts.get(graph.runs[LEAD][0].rows)
    failed, repair = dict(_failed(graph, artifacts)), artifacts.get(str(graph.repair))
    results = Results(
        experiment=graph.experiment,
        compared_at=comparison.manifest.created,
        means=means,
        differences=pl.read_parquet(comparison.folder / DIFFERENCES),
        documents=pl.read_parquet(comparison.folder / DOCUMENTS),
        records=read_records(*shards_in([evaluated.folder])) if evaluated else pl.DataFrame(),
        controls=pl.read_parquet(comparison.folder / CONTROLS),
        validation=dict(_validation(graph, artifacts, failed)),
        best_seeds={
            name: run.seed for name in graph.runs if (run := graph.best_run(name, artifacts))
        },
        failed=failed,
        data={
            side: _statistics(stages, artifacts)
            for side, stages in graph.tokens.items()
            if stages and artifacts.keys() >= set(stages)
        },
        notes=list(_notes(graph, artifacts, means)),
        cautions=list(run_cautions(graph, artifacts, means, failed)),
        recommendations=list(_recommendations(graph, artifacts)),
        choices=list(_choices(graph, artifacts)),
        teachings=list(teachings(graph, artifacts, means)),
        selections=list(_selections(graph, artifacts)),
        copies=copies,
        repairs=pl.read_parquet(repair.folder / REPAIRS) if repair else pl.DataFrame(),
    )
    if not results.ranked:
        return results
    evaluation, in_training = graph.experiment.evaluation, pl.DataFrame()
    if "overlap" in copies:
        in_training = copies["overlap"].filter(split=evaluation.split, copy_in="train")
    target = [artifacts[name] for name in graph.files["target"]]
    columns = grouping_columns(results.records, evaluation.subgroups, target, in_training)
    return replace(
        results,
        subgroups=subgroup_scores(results, columns),
        cautions=[*output_cautions(results), *results.cautions],
    )


def _validation(
    graph: Graph, artifacts: Artifacts, failed: Container[str]
) -> Iterator[tuple[str, Scores]]:
    """The validation scores of each finished system that can be chosen."""
    evaluation = graph.experiment.evaluation
    column = evaluation.choosing_column
    chooser = next(n for n, metric in enumerate(evaluation.metrics) if column in metric.columns())
    for name in graph.experiment.candidates:
        stages = [
            run.scores[chooser] if evaluation.split == "validation" else str(run.validation)
            for run in graph.runs[name]
        ]
        if name not in failed and artifacts.keys() >= set(stages):
            yield name, scores_by_seed((artifacts[stage].folder for stage in stages), column)


def _failed(graph: Graph, artifacts: Artifacts) -> Iterator[tuple[str, str]]:
    def cause(stage: str) -> str:
        missing = [need for need in graph.stages[stage].needs if need not in artifacts]
        return cause(missing[0]) if missing else stage

    experiment = graph.experiment
    for system, stages in graph.stages[graph.comparison].inputs.items():
        missing = [stage for stage in stages if stage not in artifacts]
        # A stored run may be older than a simple baseline, whose absence is then only noted.
        if missing and (system in experiment.systems or system == experiment.baseline):
            yield system, cause(missing[0])


def _selections(graph: Graph, artifacts: Artifacts) -> Iterator[Selected]:
    for it in graph.selections:
        if found := artifacts.get(it.stage):
            why = explanation_in(found.folder)
            is_random = graph.experiment.selections[it.selection].scorer.kind == "random"
            why = unranked(why) if is_random else why
            yield Selected(it.selection, it.size, it.label, found.stats, why)


def _recommendations(graph: Graph, artifacts: Artifacts) -> Iterator[Recommendation]:
    for system in graph.experiment.systems:
        # Where each seed draws its own selection, the set is that of the model that is exported.
        run = graph.best_run(system, artifacts) or graph.runs[system][0]
        selection = graph.experiment.swept(system)
        if selection and (choice := artifacts.get(str(run.choices.size))):
            phases = [
                [file for stage in stages for file in _rows_in(artifacts[stage].folder)]
                for stages in graph.phases(str(run.training(artifacts)))
            ]
            yield Recommendation(system, selection, phases=phases, **choice.stats)


def _choices(graph: Graph, artifacts: Artifacts) -> Iterator[Choice]:
    for name, system in graph.experiment.systems.items():
        run = graph.runs[name][0]
        if run.generated not in artifacts or system.only_reranks or system.predictions:
            continue
        options = graph.experiment.options_of(name)
        settings = run.choices.settings.get(run.choices.chosen_size(artifacts))
        if settings and not system.scst:
            yield Choice(name, differences(options.settings), **artifacts[settings].stats)
        if decoding := run.choices.decoding:
            yield Choice(name, differences(options.decodings), **artifacts[decoding].stats)


def _rows_in(folder: Path) -> list[Path]:
    """A stage's files of rows. Those of a selection are the ones with scores and extra columns."""
    return [folder / SELECTION] if (folder / SELECTION).exists() else shards_in([folder])


def _statistics(tokenised: Sequence[str], artifacts: Artifacts) -> dict[str, float]:
    stats = [artifacts[name].stats for name in tokenised if artifacts[name].stats["rows"]]
    pairs = sum(each["rows"] for each in stats)
    sums: Counter[str] = Counter()
    for each in stats:
        sums.update({name: mean * each["rows"] for name, mean in each["means"].items()})
    return {"pairs": pairs} | {name: total / pairs for name, total in sums.items()}


def _notes(graph: Graph, artifacts: Artifacts, means: pl.DataFrame) -> Iterator[str]:
    for name, artifact in artifacts.items():
        yield from about_drops(name, artifact.stats.get("dropped", {}))
    if (repair := artifacts.get(str(graph.repair))) and (stats := repair.stats)["changed"]:
        yield (
            f"{stats['changed']:,} of {stats['rows'] + stats['left_out']:,} training summaries "
            "have a figure or a name that was not found in their document. Those sentences were "
            "not trained on: repairs.csv, beside the report, lists them."
        )
    for name in graph.experiment.simple_baselines:
        if name not in means["system"]:
            yield f"This run has no scores for the simple baseline '{name}'."
    generated = (artifacts.get(runs[0].generated) for runs in graph.runs.values())
    cut = {
        (
            stats["truncated_documents"],
            stats["rows"],
            stats.get("truncated_share", 0),
            "passages" in stats,
        ): None
        for stats in (each.stats for each in generated if each)
        if stats.get("truncated_documents")
    }
    for count, rows, share, passages in cut:
        yield (
            f"{count:,} of {rows:,} evaluated documents are longer than a model reads: "
            f"it never sees {share:.0%} of the evaluated text."
            + (" It reads their best passages." if passages else "")
        )
    undefined = means.filter(pl.col("undefined") > 0)
    metrics_by_counts: dict[str, list[str]] = {}
    for (metric,), rows in undefined.group_by("metric", maintain_order=True):
        counts = ", ".join(f"{n:,} of {name}" for name, n in rows["system", "undefined"].rows())
        metrics_by_counts.setdefault(counts, []).append(str(metric))
    for counts, metrics in metrics_by_counts.items():
        yield f"Undefined, and left out of the means of {', '.join(metrics)}: {counts}."
