"""Each teacher beside its students, in quality and in time."""

from collections.abc import Iterator

import polars as pl

from sumsift.corpus.shards import shards_in
from sumsift.report.teaching import Performance, Teaching
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.runs import Run


def teachings(graph: Graph, artifacts: Artifacts, means: pl.DataFrame) -> Iterator[Teaching]:
    experiment, primary = graph.experiment, graph.experiment.evaluation.primary_column
    scores = dict(means.filter(metric=primary)["system", "mean"].rows())
    for name, labelling in graph.labellings.items():
        if not (pairs := artifacts.get(labelling.pairs)):
            continue
        students = [it for it in experiment.systems if name in experiment.labels_behind(it)]
        systems = [
            Performance(system, scores[system], _seconds(graph.runs[system][0], graph, artifacts))
            for system in dict.fromkeys([labelling.teacher, *students, experiment.baseline])
            if system in scores
        ]
        shards = shards_in([pairs.folder])
        yield Teaching(name, pairs.stats["rows"], shards, labelling.teacher, primary, systems)


def _seconds(run: Run, graph: Graph, artifacts: Artifacts) -> float:
    """The time for one document. Stored replies take none, so an endpoint reports its own."""
    generated = artifacts[run.generated]
    if "seconds" in generated.stats:
        return float(generated.stats["seconds"])
    candidates = graph.stages[run.predictions].inputs.get("candidates", [])
    stages = {run.generated, run.predictions, *candidates}
    return float(sum(artifacts[name].manifest.seconds for name in stages) / generated.stats["rows"])
