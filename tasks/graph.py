"""An experiment as stages. The DAG is written here once, for the flow, `plan` and `export`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sumsift.corpus.names import SPLITS
from sumsift.experiment.schema import Experiment
from sumsift.tasks.build import Artifacts
from sumsift.tasks.data_graph import DataGraph, Listing
from sumsift.tasks.runs import Run
from sumsift.tasks.stage import START, Stage, Stages
from sumsift.tasks.system_graph import SystemGraph
from sumsift.tasks.training_graph import REPAIR_STAGES


@dataclass(frozen=True)
class SelectionStage:
    """One size of a selection. If each seed draws its own, this is the first seed's."""

    selection: str
    size: int
    label: str
    stage: str


class Graph:
    """An experiment's stages, and look-ups that say which stage does what.

    It depends only on the experiment and the listing of its files, and never changes. No other
    code builds or parses the name of a stage.
    """

    def __init__(self, experiment: Experiment, listing: Listing | None = None) -> None:
        self.experiment = experiment
        stages = Stages()
        data = DataGraph(
            experiment.data,
            experiment.guards,
            stages,
            listing,
            evaluated=experiment.evaluation.split,
        )
        self.listing = data.listing
        # The data's stages go first, so that a mistake in it shows before any training.
        self.splits = {split: data.split(split) for split in SPLITS}
        self.files = {"target": data.target, "pool": data.pool, "corrections": data.corrections}
        self.tokens = {"target": [data.target_tokens()], "pool": data.pool_tokens()}
        overlap = data.overlap()
        self.selections = list(_selections(experiment, data))
        systems = SystemGraph(experiment, data, stages)
        self.runs = systems.runs
        self.labellings = systems.labellings
        self.seed_choices = systems.seed_choices
        self.comparison = systems.compare()
        found = {"leaks": data.leaks() if "guard/leaks" in stages else [], "overlap": overlap}
        found["unlabelled-leaks"] = data.unlabelled_leaks() if experiment.labels else []
        self.guards = {guard: stage for guard, names in found.items() for stage in names}
        self.repair = next(filter(stages.__contains__, REPAIR_STAGES), None)
        self.stages: Mapping[str, Stage] = stages

    def phases(self, training: str) -> list[list[str]]:
        """The stages whose rows a model was trained on, phase by phase, from its `first` on."""
        stage = self.stages[training]
        return [
            phase for start in stage.inputs.get(START, []) for phase in self.phases(start)
        ] + stage.phases

    def best_run(self, system: str, artifacts: Artifacts) -> Run | None:
        """The run that is best on validation, or None until that is known."""
        if system not in self.seed_choices:
            return self.runs[system][0]
        if not (choice := artifacts.get(self.seed_choices[system])):
            return None
        return next(run for run in self.runs[system] if run.seed == choice.stats["seed"])


def _selections(experiment: Experiment, data: DataGraph) -> Iterator[SelectionStage]:
    for name, selection in experiment.selections.items():
        for size in selection.sizes:
            first, *_ = [data.select(name, selection, seed, size) for seed in experiment.seeds]
            yield SelectionStage(name, size, first.removeprefix("select/"), first)
