"""What each sweep over sizes came to, gathered from its artifacts."""

from collections.abc import Iterator
from pathlib import Path

from sumsift.corpus.frames import shards_in
from sumsift.report.recommendation import Recommendation
from sumsift.tasks.actions.selection import SELECTION
from sumsift.tasks.actions.training import PHASE
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph, Run


def origin_of(run: Run, graph: Graph, artifacts: Artifacts) -> str | None:
    """The stage that made the run's model. After a sweep, the run's own only adopted it."""
    if run.seed is None or not (sweep := graph.sweeps.get(run.system)):
        return run.model
    return sweep.models[artifacts[sweep.choice].stats["n"], run.seed]


def recommendations(graph: Graph, artifacts: Artifacts) -> Iterator[Recommendation]:
    for system, sweep in graph.sweeps.items():
        if not (choice := artifacts.get(sweep.choice)):
            continue
        # Where each seed draws its own selection, the set is that of the model that is exported.
        best = artifacts.get(f"choose/{system}")
        seed = best.stats["seed"] if best else graph.experiment.seeds[0]
        inputs = graph.stages[sweep.models[choice.stats["n"], seed]].inputs
        phases = [
            [file for stage in stages for file in _rows_in(artifacts[stage].folder)]
            for role, stages in inputs.items()
            if role.startswith(PHASE)
        ]
        selection = str(graph.experiment.swept(system))
        yield Recommendation(system, selection, phases=phases, **choice.stats)


def _rows_in(folder: Path) -> list[Path]:
    """A selection has its rows a second time, with their scores and extra columns."""
    return [folder / SELECTION] if (folder / SELECTION).exists() else shards_in([folder])
