"""The warnings that a run's artifacts give cause for."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from sumsift.corpus import generated
from sumsift.evaluation.style import shortcuts
from sumsift.report.cautions import Caution, Concern
from sumsift.report.wording import about_languages, about_pool, about_replies, counted, named
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.outputs.training_checks import training_cautions

_SPLITS = {"train": "training", "validation": "validation", "test": "test"}


def run_cautions(
    graph: Graph, artifacts: Artifacts, means: pl.DataFrame, failed: Mapping[str, str]
) -> Iterator[Caution]:
    yield from _about_failures(failed, graph.experiment.baseline)
    if overlap := artifacts.get(graph.guards.get("overlap", "")):
        yield from _about_copies(overlap.stats["overlaps"])
    yield from _about_the_run(graph, artifacts)
    yield from _about_systems(graph, artifacts, means)


def _about_failures(failed: Mapping[str, str], baseline: str) -> Iterator[Caution]:
    if failed:
        said = f"{named(failed)} failed, and {'is' if len(failed) == 1 else 'are'} left out."
        if baseline in failed:
            said += f" So nothing could be compared with the baseline, '{baseline}'."
        stages = named(dict.fromkeys(failed.values()))
        yield Caution(Concern.FAILED, said, f"It went wrong at {stages}. Run it again to retry.")


def _about_copies(overlaps: Sequence[Mapping[str, Any]]) -> Iterator[Caution]:
    counts = [
        f"{counted(it['rows'], _SPLITS[it['split']] + ' document')} "
        f"{'has' if it['rows'] == 1 else 'have'} a copy or a near copy "
        f"among the {_SPLITS[it['copy_in']]} documents"
        for it in overlaps
    ]
    if counts:
        said = f"The scores are likely too high: {'; '.join(counts)}."
        yield Caution(Concern.COPIES, said, "overlap.csv in the results folder lists them.")


def _about_the_run(graph: Graph, artifacts: Artifacts) -> Iterator[Caution]:
    experiment, stats = graph.experiment, [each.stats for each in artifacts.values()]
    corpora = [*(corpus for corpus, _ in experiment.data.target.corpora()), *experiment.data.pool]
    if any(corpus.path.startswith(generated.PREFIX) for corpus in corpora):
        said = "The corpus is generated from templates: these figures say nothing about real text."
        yield Caution(Concern.GENERATED, said)
    if len(experiment.seeds) == 1 and any(map(experiment.is_trained, experiment.systems)):
        said = "Each model was trained once, so the intervals leave out the luck of training."
        yield Caution(Concern.ONE_SEED, said, "Add seeds to measure it.")
    if {"bf16", "fp32"} <= {each.get("precision") for each in stats}:
        said = "Some models were trained in bf16 and some in fp32."
        yield Caution(Concern.PRECISION, said, "Set `precision` to one.")
    for said in dict.fromkeys(text for each in stats for text in about_pool(each)):
        yield Caution(Concern.POOL, said)
    for details in about_languages(stats):  # which may name a local model
        yield Caution(Concern.LANGUAGE, "A metric may not know the documents' language.", details)


def _about_systems(graph: Graph, artifacts: Artifacts, means: pl.DataFrame) -> Iterator[Caution]:
    yield from training_cautions(graph, artifacts)
    for name, runs in graph.runs.items():
        if written := artifacts.get(runs[0].generated):
            for said in about_replies(name, written.stats):
                yield Caution(Concern.REPLIES, said, system=name)
    of_system = {
        name: dict(rows["metric", "mean"].rows()) for (name,), rows in means.group_by("system")
    }
    for name, system in graph.experiment.systems.items():
        if system.scst and system.origin in of_system and name in of_system:
            for shortcut in shortcuts(of_system[system.origin], of_system[name]):
                yield Caution(Concern.SHORTCUT, f"'{name}' {shortcut}.", system=name)
