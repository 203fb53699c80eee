"""An experiment as stages. The DAG is written here once, for the flow, `plan` and `export`."""

from dataclasses import dataclass

from sumsift.corpus.names import SPLITS
from sumsift.evaluation.metric import Metric
from sumsift.experiment.schema import LEAD, REFERENCES, Experiment
from sumsift.experiment.system import POOL, TARGET
from sumsift.models.decoding import Decode
from sumsift.tasks.actions.data import Sample
from sumsift.tasks.actions.evaluation import Choose, Compare, Entrant, Evaluate
from sumsift.tasks.actions.predictions import Generate, Predictions, References
from sumsift.tasks.actions.support import Filter, Support
from sumsift.tasks.actions.training import PHASE, Lead, Pretrained, Scst, Train
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.stage import Action, Stages

COMPARE = "compare"


@dataclass(frozen=True)
class Run:
    """One system and seed, and the names of its stages."""

    system: str
    seed: int | None  # None where nothing is trained
    model: str | None
    rows: str
    predictions: str
    scores: list[str]
    validation: str | None  # the scores that the best seed is chosen by

    @property
    def label(self) -> str:
        return _label(self.system, self.seed)

    @property
    def stages(self) -> list[str]:
        return [self.predictions, *self.scores, *([self.validation] if self.validation else [])]


class Graph:
    """It depends only on the experiment and the listing of its files."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.stages = Stages()
        self.data = DataGraph(experiment.data, self.stages)
        self._evaluation = experiment.evaluation
        self._add = self.stages.add

        # The data's stages go first, so that a mistake in it shows before any training.
        for split in SPLITS:
            self.data.split(split)
        self.data.target_tokens()
        self.data.pool_tokens()
        for name, selection in experiment.selections.items():
            for seed in experiment.seeds:
                self.data.select(name, selection, seed)

        self.runs: dict[str, list[Run]] = {}
        for name in [LEAD, *experiment.systems]:
            self.runs[name] = [self._run(name, seed) for seed in self._seeds(name)]
            if validation := [run.validation for run in self.runs[name] if run.validation]:
                choose = Choose(column=self._evaluation.choosing_column, seeds=experiment.seeds)
                self._add(f"choose/{name}", choose, validation=validation)
        if self._metrics(REFERENCES):
            self.runs[REFERENCES] = [self._run(REFERENCES, None)]
        self._compare()

    def _seeds(self, name: str) -> tuple[int | None, ...]:
        system = self.experiment.systems.get(name)
        is_trained = system and system.train_on and not system.predictions
        return self.experiment.seeds if is_trained else (None,)

    def _metrics(self, name: str) -> list[Metric]:
        return [m for m in self._evaluation.metrics if name != REFERENCES or not m.needs_summary]

    def _run(self, name: str, seed: int | None) -> Run:
        model, label = self._model(name, seed), _label(name, seed)

        def predict(split: str) -> str:
            inputs = {"rows": self._rows(split)} | ({"model": model} if model else {})
            return self._add(f"generate/{label}/{split}", self._predictor(name), **inputs)

        def evaluate(split: str, metric: Metric) -> str:
            action = Evaluate(metric=metric, limit=self._evaluation.limits.get(metric.kind))
            inputs = {"rows": self._rows(split), "predictions": predict(split)}
            return self._add(f"evaluate/{label}/{split}/{metric.kind}", action, **inputs)

        column, split = self._evaluation.choosing_column, self._evaluation.split
        chooser = next(metric for metric in self._evaluation.metrics if column in metric.columns())
        validation = None if seed is None else evaluate("validation", chooser)
        scores = [evaluate(split, metric) for metric in self._metrics(name)]
        return Run(name, seed, model, self._rows(split), predict(split), scores, validation)

    def _rows(self, split: str) -> str:
        whole, limit = self.data.split(split), self._evaluation.limit
        return self._add(f"sample/{split}", Sample(limit=limit), rows=whole) if limit else whole

    def _predictor(self, name: str) -> Action:
        if name not in self.experiment.systems:
            return Generate() if name == LEAD else References()
        if file := self.experiment.systems[name].predictions:
            return Predictions(file=file)
        return Generate(decode=self.experiment.model_of(name).decode)

    def _model(self, name: str, seed: int | None) -> str | None:
        target, system = self.data.split("train"), self.experiment.systems.get(name)
        if name == LEAD:
            lead = Lead(sentences=self._evaluation.lead_sentences)
            return self._add(f"train/{LEAD}", lead, target=target)
        if system is None or system.predictions:
            return None
        # Training never sees how the model will decode, so changing that retrains nothing.
        settings = self.experiment.model_of(name).model_copy(update={"decode": Decode()})
        if seed is None or not system.train_on:
            assert settings.kind == "seq2seq"  # the schema allows no other without training
            return self._add(f"train/{name}", Pretrained(model=settings), target=target)

        inputs = {"target": [target], "validation": [self.data.split("validation")]}
        for number, phase in enumerate(system.train_on, 1):
            pairs = [stage for source in sorted(phase) for stage in self._pairs(name, source, seed)]
            inputs[f"{PHASE}_{number}"] = pairs
        if not (system.origin and system.scst):
            return self._add(
                f"train/{_label(name, seed)}", Train(model=settings, seed=seed), **inputs
            )
        start = self._model(system.origin, seed if system.from_seed is None else system.from_seed)
        scst = Scst(scst=system.scst, seed=seed)
        return self._add(f"scst/{_label(name, seed)}", scst, start=str(start), **inputs)

    def _pairs(self, name: str, source: str, seed: int) -> list[str]:
        selection, keep = self.experiment.selections.get(source), self.experiment.systems[name].keep
        if selection:
            rows = [self.data.select(source, selection, seed)]
        else:
            rows = {TARGET: [self.data.split("train")], POOL: self.data.pool}[source]
        if not keep:
            return rows
        label = _label(f"{name}/{source}", seed if selection and selection.scorer.seeded else None)
        support = self._add(f"support/{label}", Support(metric=keep.metric), rows=rows)
        enough = Filter(column=keep.column or keep.metric.columns()[0], at_least=keep.at_least)
        return [self._add(f"filter/{label}", enough, rows=rows, support=support)]

    def _compare(self) -> None:
        entrants, inputs = [], {}
        for name, runs in self.runs.items():
            columns = tuple(column for metric in self._metrics(name) for column in metric.columns())
            entrant = Entrant(seeds=self._seeds(name), columns=columns, compared=name != REFERENCES)
            entrants.append((name, entrant))
            inputs[name] = [stage for run in runs for stage in (run.predictions, *run.scores)]
        baseline, primary = self.experiment.baseline, self._evaluation.primary_column
        self._add(
            COMPARE, Compare(entrants=tuple(entrants), baseline=baseline, primary=primary), **inputs
        )


def _label(name: str, seed: int | None) -> str:
    return name if seed is None else f"{name}/seed-{seed}"
