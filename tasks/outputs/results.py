"""The results of an experiment, assembled once for the terminal, the report and MLflow."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from sumsift.corpus import generated
from sumsift.corpus.shards import read_records, shards_in
from sumsift.errors import InputError
from sumsift.evaluation.style import shortcuts
from sumsift.experiment.options import differences
from sumsift.experiment.schema import LEAD
from sumsift.report.checks import output_warnings
from sumsift.report.choices import Choice
from sumsift.report.results import Recommendation, Results
from sumsift.report.selections import Selected, unranked
from sumsift.report.subgroups import subgroup_scores
from sumsift.report.wording import about_drops, about_languages, about_pool, about_replies
from sumsift.storage.store import Store
from sumsift.tasks.actions.evaluation import CONTROLS, DIFFERENCES, DOCUMENTS, MEANS
from sumsift.tasks.actions.guards import COPIES
from sumsift.tasks.actions.selection import SELECTION, explanation_in
from sumsift.tasks.build import Artifacts, recipe_of
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.subgroups import grouping_columns
from sumsift.tasks.outputs.teachings import teachings
from sumsift.tasks.outputs.training_checks import training_warnings
from sumsift.tasks.plan import built, plan


def gather(graph: Graph, artifacts: Artifacts) -> Results:
    comparison = artifacts[graph.comparison]
    means = pl.read_parquet(comparison.folder / MEANS)
    guards = {name: artifacts[it] for name, it in graph.guards.items() if it in artifacts}
    copies = {name: pl.read_parquet(found.folder / COPIES) for name, found in guards.items()}
    evaluated = artifacts.get(graph.runs[LEAD][0].rows)
    results = Results(
        experiment=graph.experiment,
        compared_at=comparison.manifest.created,
        means=means,
        differences=pl.read_parquet(comparison.folder / DIFFERENCES),
        documents=pl.read_parquet(comparison.folder / DOCUMENTS),
        records=read_records(*shards_in([evaluated.folder])) if evaluated else pl.DataFrame(),
        controls=pl.read_parquet(comparison.folder / CONTROLS),
        best_seeds={
            name: run.seed for name in graph.runs if (run := graph.best_run(name, artifacts))
        },
        failed=dict(_failed(graph, artifacts)),
        data={
            side: _statistics(stages, artifacts)
            for side, stages in graph.tokens.items()
            if stages and artifacts.keys() >= set(stages)
        },
        notes=list(_notes(graph, artifacts, means)),
        warnings=list(_warnings(graph, artifacts, means)),
        overlaps=guards["overlap"].stats["overlaps"] if "overlap" in guards else [],
        recommendations=list(_recommendations(graph, artifacts)),
        choices=list(_choices(graph, artifacts)),
        teachings=list(teachings(graph, artifacts, means)),
        selections=list(_selections(graph, artifacts)),
        copies=copies,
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
        warnings=[*output_warnings(results), *results.warnings],
    )


def stored_results(graph: Graph, store: Store) -> tuple[Results, Artifacts] | None:
    """Those of the last run, if the file still defines it. That run may have had failures."""
    artifacts = dict(built(graph, store))
    if not (found := store.find(recipe_of(graph.stages[graph.comparison], artifacts, store).key)):
        return None
    artifacts[graph.comparison] = found
    return gather(graph, artifacts), artifacts


def required_results(graph: Graph, store: Store) -> tuple[Results, Artifacts]:
    if found := stored_results(graph, store):
        return found
    first = next(step for step in plan(graph, store) if not step.artifact)
    raise InputError(
        f"'{graph.experiment.name}' is not built as the file now defines it "
        f"({first.stage}: {first.reason}). Use `sumsift run`."
    )


def _failed(graph: Graph, artifacts: Artifacts) -> Iterator[tuple[str, str]]:
    def cause(stage: str) -> str:
        missing = [need for need in graph.stages[stage].needs if need not in artifacts]
        return cause(missing[0]) if missing else stage

    for system, stages in graph.stages[graph.comparison].inputs.items():
        if missing := [stage for stage in stages if stage not in artifacts]:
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
    """A selection has its rows a second time, with their scores and extra columns."""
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


def _warnings(graph: Graph, artifacts: Artifacts, means: pl.DataFrame) -> Iterator[str]:
    experiment = graph.experiment
    corpora = [*(corpus for corpus, _ in experiment.data.target.corpora()), *experiment.data.pool]
    if any(corpus.path.startswith(generated.PREFIX) for corpus in corpora):
        yield "The corpus is generated from templates: these figures say nothing about real text."
    if len(experiment.seeds) == 1 and any(runs[0].seed is not None for runs in graph.runs.values()):
        yield "With one seed, the noise of training is not in the intervals. Add seeds."
    if {"bf16", "fp32"} <= {each.stats.get("precision") for each in artifacts.values()}:
        yield "Some models were trained in bf16 and some in fp32. Set `precision` to one."
    yield from training_warnings(graph, artifacts)
    yield from dict.fromkeys(text for it in artifacts.values() for text in about_pool(it.stats))
    yield from about_languages(each.stats for each in artifacts.values())
    for name, runs in graph.runs.items():
        if written := artifacts.get(runs[0].generated):
            yield from about_replies(name, written.stats)
    of_system = {
        name: dict(rows["metric", "mean"].rows()) for (name,), rows in means.group_by("system")
    }
    if experiment.baseline not in of_system:
        yield f"The baseline '{experiment.baseline}' failed, so there are no verdicts."
    for name, system in experiment.systems.items():
        if system.scst and system.origin in of_system and name in of_system:
            for shortcut in shortcuts(of_system[system.origin], of_system[name]):
                yield f"'{name}' {shortcut}."
