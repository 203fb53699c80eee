"""An experiment as stages. The DAG is written here once, for the flow, `plan` and `export`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from sumsift.corpus.names import SPLITS
from sumsift.evaluation.metric import Metric
from sumsift.experiment.schema import LEAD, REFERENCES, Experiment
from sumsift.experiment.system import POOL, TARGET
from sumsift.models.base import Model
from sumsift.models.decoding import Decode
from sumsift.tasks.actions.data import Sample
from sumsift.tasks.actions.evaluation import Choose, Compare, ComparedSystem, Evaluate
from sumsift.tasks.actions.guards import Filter, Support
from sumsift.tasks.actions.predictions import Generate, Predictions, References
from sumsift.tasks.actions.sizes import Adopt, ChooseSize, role_of
from sumsift.tasks.actions.training import PHASE, Lead, Pretrained, Scst, Train
from sumsift.tasks.build import Artifacts
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.stage import Action, Stage, Stages


@dataclass(frozen=True)
class SelectionStage:
    """One size of a selection. If each seed draws its own, this is the first seed's."""

    selection: str
    size: int
    label: str
    stage: str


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
    sweep: "Sweep | None"

    @property
    def label(self) -> str:
        return _label(self.system, self.seed)

    @property
    def stages(self) -> list[str]:
        return [self.predictions, *self.scores, *([self.validation] if self.validation else [])]

    def training(self, artifacts: Artifacts) -> str | None:
        """The stage that trained its model. After a sweep, `model` only adopted that."""
        if self.sweep is None or self.seed is None:
            return self.model
        return self.sweep.models[artifacts[self.sweep.choice].stats["n"], self.seed]


@dataclass(frozen=True)
class Sweep:
    """The stages with which a system chooses how much of a selection to train on."""

    choice: str
    models: dict[tuple[int, int], str]  # by size and seed


class Graph:
    """An experiment's stages, and look-ups that say which stage does what.

    It depends only on the experiment and the listing of its files, and never changes. No other
    code builds or parses the name of a stage.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        stages = Stages()
        data = DataGraph(experiment.data, experiment.guards, stages)
        # The data's stages go first, so that a mistake in it shows before any training.
        self.splits = {split: data.split(split) for split in SPLITS}
        self.files = {"target": data.target, "pool": data.pool}
        self.tokens = {"target": [data.target_tokens()], "pool": data.pool_tokens()}
        overlap = data.overlap()
        self.selections = list(_selections(experiment, data))
        systems = _Systems(experiment, data, stages)
        self.runs = systems.runs
        self.sweeps = systems.sweeps
        self.seed_choices = systems.seed_choices
        self.comparison = systems.compare()
        found = {"leaks": data.leaks() if "guard/leaks" in stages else [], "overlap": overlap}
        self.guards = {guard: stage for guard, names in found.items() for stage in names}
        self.stages: Mapping[str, Stage] = stages

    def best_run(self, system: str, artifacts: Artifacts) -> Run | None:
        """The run that is best on validation, or None until that is known."""
        if system not in self.seed_choices:
            return self.runs[system][0]
        choice = artifacts.get(self.seed_choices[system])
        return choice and next(r for r in self.runs[system] if r.seed == choice.stats["seed"])


def _selections(experiment: Experiment, data: DataGraph) -> Iterator[SelectionStage]:
    for name, selection in experiment.selections.items():
        for size in selection.sizes:
            first, *_ = [data.select(name, selection, seed, size) for seed in experiment.seeds]
            yield SelectionStage(name, size, first.removeprefix("select/"), first)


class _Systems:
    """Adds the stages that train and evaluate each system."""

    def __init__(self, experiment: Experiment, data: DataGraph, stages: Stages) -> None:
        self.experiment, self.data, self._add = experiment, data, stages.add
        self._evaluation = experiment.evaluation
        self.sweeps: dict[str, Sweep] = {}
        self.runs: dict[str, list[Run]] = {}
        self.seed_choices: dict[str, str] = {}
        for name in [LEAD, *experiment.systems]:
            self.runs[name] = [self._run(name, seed) for seed in self._seeds(name)]
            if validation := [run.validation for run in self.runs[name] if run.validation]:
                choose = Choose(column=self._evaluation.choosing_column, seeds=experiment.seeds)
                self.seed_choices[name] = self._add(f"choose/{name}", choose, validation=validation)
        if self._metrics(REFERENCES):
            self.runs[REFERENCES] = [self._run(REFERENCES, None)]

    def _seeds(self, name: str) -> tuple[int | None, ...]:
        system = self.experiment.systems.get(name)
        is_trained = system and system.train_on and not system.predictions
        return self.experiment.seeds if is_trained else (None,)

    def _metrics(self, name: str) -> list[Metric]:
        return [m for m in self._evaluation.metrics if name != REFERENCES or not m.needs_summary]

    def _run(self, name: str, seed: int | None) -> Run:
        model, label, split = self._model(name, seed), _label(name, seed), self._evaluation.split
        validation = None if seed is None else self._validate(name, label, model)
        scores = [self._evaluate(name, label, model, split, each) for each in self._metrics(name)]
        predictions = self._predict(name, label, model, split)
        rows, sweep = self._rows(split), self.sweeps.get(name)
        return Run(name, seed, model, rows, predictions, scores, validation, sweep)

    def _predict(self, name: str, label: str, model: str | None, split: str) -> str:
        inputs = {"rows": self._rows(split)} | ({"model": model} if model else {})
        return self._add(f"generate/{label}/{split}", self._predictor(name), **inputs)

    def _evaluate(self, name: str, label: str, model: str | None, split: str, by: Metric) -> str:
        action = Evaluate(metric=by, limit=self._evaluation.limits.get(by.kind))
        inputs = {
            "rows": self._rows(split),
            "predictions": self._predict(name, label, model, split),
        }
        return self._add(f"evaluate/{label}/{split}/{by.kind}", action, **inputs)

    def _validate(self, name: str, label: str, model: str | None) -> str:
        column = self._evaluation.choosing_column
        chooser = next(metric for metric in self._evaluation.metrics if column in metric.columns())
        return self._evaluate(name, label, model, "validation", chooser)

    def _rows(self, split: str) -> str:
        whole, limit = self.data.split(split), self._evaluation.limit
        return self._add(f"sample/{split}", Sample(limit=limit), rows=whole) if limit else whole

    def _predictor(self, name: str) -> Action:
        if name not in self.experiment.systems:
            return Generate(needs_device=False) if name == LEAD else References()
        if file := self.experiment.systems[name].predictions:
            return Predictions(file=file)
        model = self.experiment.model_of(name)
        return Generate(decode=model.decode, needs_device=model.needs_device)

    def _model(self, name: str, seed: int | None) -> str | None:
        target, system = self.data.split("train"), self.experiment.systems.get(name)
        if name == LEAD:
            lead = Lead(sentences=self._evaluation.lead_sentences)
            return self._add(f"train/{LEAD}", lead, target=target)
        if system is None or system.predictions:
            return None
        if seed is None or not system.train_on:
            settings = self._settings(name)
            return self._add(f"train/{name}", Pretrained(model=settings), target=target)
        label = _label(name, seed)
        if system.origin and system.scst:
            first = seed if system.from_seed is None else system.from_seed
            start, action = (
                str(self._model(system.origin, first)),
                Scst(scst=system.scst, seed=seed),
            )
            return self._add(
                f"scst/{label}", action, start=start, **self._training_inputs(name, seed)
            )
        if not (swept := self.experiment.swept(name)):
            return self._train(name, label, seed)
        sweep = self.sweeps.get(name) or self._sweep(name, swept)
        models = {
            role_of(size): model for (size, own), model in sweep.models.items() if own == seed
        }
        return self._add(f"adopt/{label}", Adopt(), choice=sweep.choice, **models)

    def _settings(self, name: str) -> Model:
        """Training never sees how the model will decode, so changing that retrains nothing."""
        return self.experiment.model_of(name).model_copy(update={"decode": Decode()})

    def _train(self, name: str, label: str, seed: int, size: int = 0) -> str:
        action = Train(model=self._settings(name), seed=seed)
        return self._add(f"train/{label}", action, **self._training_inputs(name, seed, size))

    def _sweep(self, name: str, selection: str) -> Sweep:
        sizes, models = (0, *self.experiment.selections[selection].sizes), {}
        scores: dict[str, list[str]] = {role_of(size): [] for size in sizes}
        for size, seed in product(sizes, self.experiment.seeds):
            label = _label(f"{name}/n-{size}", seed)
            models[size, seed] = self._train(name, label, seed, size)
            scores[role_of(size)].append(self._validate(name, label, models[size, seed]))
        action = ChooseSize(column=self._evaluation.choosing_column, sizes=sizes)
        self.sweeps[name] = Sweep(self._add(f"choose/{name}/n", action, **scores), models)
        return self.sweeps[name]

    def _training_inputs(self, name: str, seed: int, size: int = 0) -> dict[str, list[str]]:
        """The inputs of training. `size` is that of a swept selection, and 0 leaves it out."""
        left_out = None if size else self.experiment.swept(name)
        phases = [set(phase) - {left_out} for phase in self.experiment.systems[name].train_on]
        inputs = {
            "target": [self.data.split("train")],
            "validation": [self.data.split("validation")],
        }
        for number, phase in enumerate(list(filter(None, phases)) or [{TARGET}], 1):
            pairs = (self._pairs(name, source, seed, size) for source in sorted(phase))
            inputs[f"{PHASE}_{number}"] = [stage for stages in pairs for stage in stages]
        return inputs

    def _pairs(self, name: str, source: str, seed: int, size: int) -> list[str]:
        if selection := self.experiment.selections.get(source):
            n = size if selection.is_swept else selection.sizes[0]
            rows = [self.data.select(source, selection, seed, n)]
            source = rows[0].removeprefix("select/")
        else:
            rows = self.data.whole_pool() if source == POOL else [self.data.split("train")]
        if not (keep := self.experiment.systems[name].keep):
            return rows
        support = self._add(f"support/{name}/{source}", Support(metric=keep.metric), rows=rows)
        enough = Filter(column=keep.column or keep.metric.columns()[0], at_least=keep.at_least)
        return [self._add(f"filter/{name}/{source}", enough, rows=rows, support=support)]

    def compare(self) -> str:
        entrants, inputs = [], {}
        for name, runs in self.runs.items():
            columns = tuple(column for metric in self._metrics(name) for column in metric.columns())
            entrant = ComparedSystem(
                seeds=self._seeds(name), columns=columns, compared=name != REFERENCES
            )
            entrants.append((name, entrant))
            inputs[name] = [stage for run in runs for stage in (run.predictions, *run.scores)]
        baseline, primary = self.experiment.baseline, self._evaluation.primary_column
        return self._add(
            "compare",
            Compare(entrants=tuple(entrants), baseline=baseline, primary=primary),
            **inputs,
        )


def _label(name: str, seed: int | None) -> str:
    return name if seed is None else f"{name}/seed-{seed}"
