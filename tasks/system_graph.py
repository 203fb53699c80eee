"""The stages that run an experiment's systems and compare them."""

from graphlib import TopologicalSorter
from typing import Any

from sumsift.evaluation.metric import Metric
from sumsift.experiment.rivals import random_controls, share_models
from sumsift.experiment.schema import REFERENCES, Experiment
from sumsift.tasks.actions.evaluation import Choose, Compare, ComparedSystem
from sumsift.tasks.actions.predictions import (
    Candidates,
    Generate,
    Label,
    Predictions,
    References,
    Rerank,
)
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.runs import Labelling, Run, label_of
from sumsift.tasks.stage import Stages
from sumsift.tasks.summary_graph import LABELS, SummaryGraph
from sumsift.tasks.training_graph import Inputs, Models, TrainingGraph, seeds_of


class SystemGraph:
    """Adds the stages of every system to `stages`."""

    def __init__(self, experiment: Experiment, data: DataGraph, stages: Stages) -> None:
        self._experiment, self._evaluation = experiment, experiment.evaluation
        self._add = stages.add
        self.seed_choices: dict[str, str] = {}
        self.labellings: dict[str, Labelling] = {}
        self._models: dict[str, Models] = {}
        self._summaries = SummaryGraph(experiment, data, stages)
        self._training = TrainingGraph(experiment, data, self._summaries, self.labellings, stages)

        names = [*experiment.simple_baselines, *experiment.systems]
        if self._metrics(REFERENCES):
            names.append(REFERENCES)
        self.runs: dict[str, list[Run]] = {name: [] for name in names}
        for name in self._in_order(names):
            if name.startswith(LABELS):
                self._add_labels(name.removeprefix(LABELS))
            else:
                self._add_system(name)

    def compare(self) -> str:
        experiment, systems, inputs = self._experiment, [], {}
        baseline, controls = experiment.baseline, random_controls(experiment)
        for name, runs in self.runs.items():
            columns = tuple(column for metric in self._metrics(name) for column in metric.columns())
            rivals = dict.fromkeys([baseline, controls.get(name, baseline)])
            compared = ComparedSystem(
                seeds=seeds_of(name, experiment),
                columns=columns,
                rivals=[] if name == REFERENCES else [it for it in rivals if it != name],
                paired_with=[it for it in rivals if share_models(name, it, experiment)],
                corrected=name in experiment.systems,
            )
            systems.append((name, compared))
            inputs[name] = [stage for run in runs for stage in (run.predictions, *run.scores)]
        primary, margin = self._evaluation.primary_column, self._evaluation.margin
        action = Compare(entrants=tuple(systems), baseline=baseline, primary=primary, margin=margin)
        return self._add("compare", action, **inputs)

    def _in_order(self, systems: list[str]) -> list[str]:
        """The systems and the labels, each after what it learns from."""
        labels, sorter = self._experiment.labels, TopologicalSorter[str]()
        for name in systems:
            sorter.add(name)
        for name, system in self._experiment.systems.items():
            taught = (LABELS + source for source in system.sources if source in labels)
            sorter.add(name, *filter(None, [system.origin]), *taught)
        for name, each in labels.items():
            sorter.add(LABELS + name, each.by)
        return list(sorter.static_order())

    def _add_system(self, name: str) -> None:
        self._models[name] = self._add_models(name)
        runs = self.runs[name] = [self._run(name, it) for it in seeds_of(name, self._experiment)]
        if validation := [run.validation for run in runs if run.validation]:
            choose = Choose(column=self._evaluation.choosing_column, seeds=self._experiment.seeds)
            self.seed_choices[name] = self._add(f"choose/{name}", choose, validation=validation)

    def _add_models(self, name: str) -> Models:
        if name in self._experiment.simple_baselines:
            return self._training.simple_baseline(name)
        system = self._experiment.systems.get(name)
        if system is None or system.predictions:
            return Models()
        origin = self._models[system.origin] if system.origin else None
        return origin if origin and system.only_reranks else self._training.system(name, origin)

    def _add_labels(self, name: str) -> None:
        """The pairs that a teacher writes. One with several seeds teaches with its first."""
        labels, split = self._experiment.labels[name], LABELS + name
        seed, rows = seeds_of(labels.by, self._experiment)[0], self._summaries.rows(split)
        written = self._add(
            f"label/{name}",
            Label(),
            rows=rows,
            generated=self._generate(labels.by, seed, split),
            predictions=self._predict(labels.by, seed, split),
        )
        [pairs] = self._training.supported(split, [written], labels.keep)
        self.labellings[name] = Labelling(labels.by, rows, pairs)

    def _metrics(self, name: str) -> list[Metric]:
        return [m for m in self._evaluation.metrics if name != REFERENCES or not m.needs_summary]

    def _run(self, name: str, seed: int | None) -> Run:
        label, split, summaries = label_of(name, seed), self._evaluation.split, self._summaries
        models, validation = self._models[name], None
        if seed is not None:
            validation = summaries.validate(label, self._predict(name, seed, "validation"))
        predictions = self._predict(name, seed, split)
        return Run(
            system=name,
            seed=seed,
            model=models.by_seed.get(seed),
            rows=summaries.rows(split),
            generated=self._generate(name, seed, split),
            predictions=predictions,
            scores=[summaries.evaluate(label, predictions, split, m) for m in self._metrics(name)],
            validation=validation,
            choices=models.choices,
            trainings={variant: by_seed[seed] for variant, by_seed in models.trained.items()},
        )

    def _predict(self, name: str, seed: int | None, split: str) -> str:
        """The system's final summaries."""
        system, generated = self._experiment.systems.get(name), self._generate(name, seed, split)
        if not (system and system.rerank):
            return generated
        settings, inputs = self._decoding(name, seed, split)
        more = Candidates(count=system.rerank.candidates - 1, **settings)
        label = f"{label_of(name, seed)}/{split}"
        return self._add(
            f"rerank/{label}",
            Rerank(rerank=system.rerank),
            rows=self._summaries.rows(split),
            predictions=generated,
            candidates=self._add(f"candidates/{label}", more, **inputs),
        )

    def _generate(self, name: str, seed: int | None, split: str) -> str:
        """Its summaries before any reranking. One that only reranks shares its origin's."""
        stage, rows = f"generate/{label_of(name, seed)}/{split}", self._summaries.rows(split)
        if name == REFERENCES:
            return self._add(stage, References(), rows=rows)
        if name in self._experiment.simple_baselines:
            model = self._models[name].by_seed[None]
            return self._add(stage, Generate(needs_device=False), rows=rows, model=model)
        system = self._experiment.systems[name]
        if system.only_reranks:
            return self._generate(str(system.origin), seed, split)
        if system.predictions:
            return self._add(stage, Predictions(file=system.predictions), rows=rows)
        settings, inputs = self._decoding(name, seed, split)
        return self._add(stage, Generate(**settings), **inputs)

    def _decoding(self, name: str, seed: int | None, split: str) -> tuple[dict[str, Any], Inputs]:
        """The settings and the inputs of a stage that writes with the system's model."""
        options, models = self._experiment.options_of(name), self._models[name]
        inputs = {"rows": [self._summaries.rows(split)], "model": [models.by_seed[seed]]}
        if models.choices.decoding:
            inputs["decoding"] = [models.choices.decoding]
        decode, *others = options.decodings
        settings = {"decode": decode, "other_decodings": others}
        return settings | {"needs_device": options.needs_device}, inputs
