"""The stages that train, choose among, run and compare an experiment's systems."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sumsift.evaluation.metric import Metric
from sumsift.experiment.rivals import random_controls, share_models
from sumsift.experiment.schema import LEAD, REFERENCES, Experiment
from sumsift.experiment.system import POOL, TARGET, Keep
from sumsift.models.base import Model
from sumsift.models.commonest import Commonest
from sumsift.models.decoding import Decode
from sumsift.tasks.actions.choices import (
    Adopt,
    ChooseOption,
    ChooseSize,
    Screen,
    option_role,
    size_role,
)
from sumsift.tasks.actions.data import Sample
from sumsift.tasks.actions.evaluation import Choose, Compare, ComparedSystem, Evaluate
from sumsift.tasks.actions.guards import Filter, Support
from sumsift.tasks.actions.predictions import (
    Candidates,
    Generate,
    Label,
    Predictions,
    References,
    Rerank,
)
from sumsift.tasks.actions.training import Lead, Pretrained, Scst, Train, Trial
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.runs import Choices, Labelling, Run, label_of
from sumsift.tasks.stage import PHASE, START, Stages

Inputs = dict[str, list[str]]  # role → names of stages
Models = dict[int | None, str]  # seed → the stage that gives its model

_TRIAL_SHARE = 0.2  # of an option's updates
_LABELS = "labels/"  # before their name, it stands where a split's name does


class SystemGraph:
    """Adds the stages of every system to `stages`.

    No stage depends on a result to exist. Every option has its stages, a `choose` stage names the
    best, and an `adopt` stage copies that model. The settings are chosen for each size, then the
    size, then the decoding, and last the seed.
    """

    def __init__(self, experiment: Experiment, data: DataGraph, stages: Stages) -> None:
        self._experiment, self._evaluation = experiment, experiment.evaluation
        self._data, self._stages, self._add = data, stages, stages.add
        self._models: dict[str, Models] = {}
        self._choices: dict[str, Choices] = defaultdict(Choices)
        self._trainings: dict[tuple[str, int | None], dict[tuple[int, int], str]] = defaultdict(
            dict
        )
        self.runs: dict[str, list[Run]] = {}
        self.seed_choices: dict[str, str] = {}
        self.labellings: dict[str, Labelling] = {}
        for name in [
            *experiment.simple_baselines,
            *experiment.systems,
            *([REFERENCES] if self._metrics(REFERENCES) else []),
        ]:
            self.runs[name] = [self._run(name, seed) for seed in self._seeds(name)]
            if validation := [run.validation for run in self.runs[name] if run.validation]:
                choose = Choose(column=self._evaluation.choosing_column, seeds=experiment.seeds)
                self.seed_choices[name] = self._add(f"choose/{name}", choose, validation=validation)
        for name in experiment.labels:  # even those that no system learns from
            self._labelled(name)

    def compare(self) -> str:
        experiment, systems, inputs = self._experiment, [], {}
        baseline, controls = experiment.baseline, random_controls(experiment)
        for name, runs in self.runs.items():
            columns = tuple(column for metric in self._metrics(name) for column in metric.columns())
            rivals = dict.fromkeys([baseline, controls.get(name, baseline)])
            compared = ComparedSystem(
                seeds=self._seeds(name),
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

    def _owner(self, name: str) -> str:
        """The system whose models it uses."""
        system = self._experiment.systems.get(name)
        return str(system.origin) if system and system.only_reranks else name

    def _seeds(self, name: str) -> tuple[int | None, ...]:
        return self._experiment.seeds if self._experiment.is_trained(name) else (None,)

    def _metrics(self, name: str) -> list[Metric]:
        return [m for m in self._evaluation.metrics if name != REFERENCES or not m.needs_summary]

    # Summaries and their scores

    def _run(self, name: str, seed: int | None) -> Run:
        owner, label, split = self._owner(name), label_of(name, seed), self._evaluation.split
        model, validation = self._models_of(owner).get(seed), None
        if seed is not None:
            validation = self._validate(label, self._predict(name, seed, "validation"))
        predictions = self._predict(name, seed, split)
        return Run(
            system=name,
            seed=seed,
            model=model,
            rows=self._rows(split),
            generated=self._generate(owner, seed, split),
            predictions=predictions,
            scores=[self._evaluate(label, predictions, split, by) for by in self._metrics(name)],
            validation=validation,
            choices=self._choices[owner],
            trainings=self._trainings[owner, seed],
        )

    def _predict(self, name: str, seed: int | None, split: str) -> str:
        owner, system = self._owner(name), self._experiment.systems.get(name)
        generated = self._generate(owner, seed, split)
        if not (system and system.rerank):
            return generated
        settings, inputs = self._decoding(owner, seed, split)
        more = Candidates(count=system.rerank.candidates - 1, **settings)
        label = f"{label_of(name, seed)}/{split}"
        return self._add(
            f"rerank/{label}",
            Rerank(rerank=system.rerank),
            rows=self._rows(split),
            predictions=generated,
            candidates=self._add(f"candidates/{label}", more, **inputs),
        )

    def _generate(self, name: str, seed: int | None, split: str) -> str:
        stage, rows = f"generate/{label_of(name, seed)}/{split}", self._rows(split)
        if name == REFERENCES:
            return self._add(stage, References(), rows=rows)
        if name in self._experiment.simple_baselines:
            model = self._models_of(name)[None]
            return self._add(stage, Generate(needs_device=False), rows=rows, model=model)
        if file := self._experiment.systems[name].predictions:
            return self._add(stage, Predictions(file=file), rows=rows)
        settings, inputs = self._decoding(name, seed, split)
        return self._add(stage, Generate(**settings), **inputs)

    def _decoding(self, name: str, seed: int | None, split: str) -> tuple[dict[str, Any], Inputs]:
        """The settings and the inputs of a stage that writes with the system's model."""
        options, models = self._experiment.options_of(name), self._models_of(name)
        decode, *others = options.decodings
        choices, inputs = (
            self._choices[name],
            {"rows": [self._rows(split)], "model": [models[seed]]},
        )
        if others:
            choices.decoding = choices.decoding or self._choose_option(
                f"{name}/decode",
                [
                    self._validate_all(name, f"{name}/decode-{number}", models, each)
                    for number, each in enumerate(options.decodings, 1)
                ],
            )
            inputs["decoding"] = [choices.decoding]
        needs_device = any(model.needs_device for model in options.settings)
        return {"decode": decode, "other_decodings": others, "needs_device": needs_device}, inputs

    def _validate_all(
        self, name: str, label: str, models: Models, decode: Decode | None = None
    ) -> list[str]:
        """The validation scores of one option of a system, for each seed."""
        options, scores = self._experiment.options_of(name), []
        needs_device = any(model.needs_device for model in options.settings)
        action = Generate(decode=decode or options.decodings[0], needs_device=needs_device)
        for seed, model in models.items():
            own, rows = label_of(label, seed), self._rows("validation")
            predictions = self._add(f"generate/{own}/validation", action, rows=rows, model=model)
            scores.append(self._validate(own, predictions))
        return scores

    def _validate(self, label: str, predictions: str) -> str:
        column = self._evaluation.choosing_column
        chooser = next(metric for metric in self._evaluation.metrics if column in metric.columns())
        return self._evaluate(label, predictions, "validation", chooser)

    def _evaluate(self, label: str, predictions: str, split: str, by: Metric) -> str:
        action = Evaluate(metric=by, limit=self._evaluation.limits.get(by.kind))
        stage = f"evaluate/{label}/{split}/{by.kind}"
        return self._add(stage, action, rows=self._rows(split), predictions=predictions)

    def _rows(self, split: str) -> str:
        """The documents of a split, or those of an entry of `labels`."""
        if split.startswith(_LABELS):
            labels = self._experiment.labels[split.removeprefix(_LABELS)]
            whole, limit = self._data.documents_to_label(), labels.limit
        else:
            whole, limit = self._data.split(split), self._evaluation.limit
        return self._add(f"sample/{split}", Sample(limit=limit), rows=whole) if limit else whole

    def _labelled(self, name: str) -> str:
        """The pairs that a teacher writes. One with several seeds teaches with its first."""
        if name not in self.labellings:
            labels, split = self._experiment.labels[name], _LABELS + name
            seed, rows = self._seeds(labels.by)[0], self._rows(split)
            written = self._add(
                f"label/{name}",
                Label(),
                rows=rows,
                generated=self._generate(self._owner(labels.by), seed, split),
                predictions=self._predict(labels.by, seed, split),
            )
            [pairs] = self._supported(split, [written], labels.keep)
            self.labellings[name] = Labelling(labels.by, rows, pairs)
        return self.labellings[name].pairs

    # Models, and the choices among them

    def _models_of(self, name: str) -> Models:
        if name not in self._models:
            self._models[name] = self._add_models(name)
        return self._models[name]

    def _add_models(self, name: str) -> Models:
        system = self._experiment.systems.get(name)
        if name in self._experiment.simple_baselines:
            lead = Lead(sentences=self._evaluation.lead_sentences)
            simple = lead if name == LEAD else Pretrained(model=Commonest())
            return {None: self._add(f"train/{name}", simple, target=self._data.split("train"))}
        if system is None or system.predictions:
            return {}
        if system.scst:
            starts, models = self._models_of(str(system.origin)), Models()
            self._choices[name] = replace(self._choices[str(system.origin)], decoding=None)
            for seed in self._experiment.seeds:
                from_seed = seed if system.from_seed is None else system.from_seed
                start = {START: [starts.get(None) or starts[from_seed]]}  # None is untrained
                stage, action = f"scst/{label_of(name, seed)}", Scst(scst=system.scst, seed=seed)
                models[seed] = self._add_training(stage, action, name, 0, start)
            return models
        if not (swept := self._experiment.swept(name)):
            return self._with_best_settings(name, name, 0)
        sizes, by_size, scores = (0, *self._experiment.selections[swept].sizes), {}, {}
        for size in sizes:
            label, role = f"{name}/n-{size}", size_role(size)
            by_size[role] = self._with_best_settings(name, label, size)
            scores[role] = self._validate_all(name, label, by_size[role])
        column = self._evaluation.choosing_column
        choose = ChooseSize(column=column, sizes=sizes, cautious=bool(system.first))
        choice = self._choices[name].size = self._add(f"choose/{name}/n", choose, **scores)
        return self._adopt(name, name, choice, by_size)

    def _with_best_settings(self, name: str, label: str, size: int) -> Models:
        options = self._experiment.options_of(name).settings
        labels = (
            [f"{label}/option-{n}" for n, _ in enumerate(options, 1)] if options[1:] else [label]
        )
        screens = self._screens(name, options)
        by_option, scores = {}, []
        for option, (model, own) in enumerate(zip(options, labels, strict=True)):
            models = by_option[option_role(option)] = {
                seed: self._train(name, own, model, seed, size, screens.get(option, {}))
                for seed in self._seeds(name)
            }
            for seed, stage in models.items():
                self._trainings[name, seed][size, option] = stage
            if not options[1:]:
                return models
            scores.append(self._validate_all(name, own, models))
        choice = self._choices[name].settings[size] = self._choose_option(f"{label}/option", scores)
        return self._adopt(name, label, choice, by_option)

    def _screens(self, name: str, options: Sequence[Model]) -> dict[int, Inputs]:
        """For each option but the first, an input that skips its training if its trial is poor.

        The trials leave out `first`, so one set of them serves every size.
        """
        seed, trials = self._seeds(name)[0], [model.shortened(_TRIAL_SHARE) for model in options]
        if seed is None or not options[1:] or not all(trials):
            return {}
        scores = {}
        for option, model in enumerate(filter(None, trials)):
            own = f"{name}/option-{option + 1}/trial"
            action = (Trial if option else Train)(model=model, seed=seed)
            trial = self._add_training(f"train/{own}", action, name, 0, {"validation": []})
            scores[option_role(option)] = self._validate_all(
                name, own, {None: trial}, Decode(beams=1)
            )
        screens = {}
        for option in range(1, len(options)):
            screen = Screen(column=self._evaluation.choosing_column, option=option)
            screens[option] = {
                "screen": [self._add(f"screen/{name}/option-{option + 1}", screen, **scores)]
            }
        return screens

    def _choose_option(self, label: str, scores: Sequence[list[str]]) -> str:
        inputs = {option_role(option): own for option, own in enumerate(scores)}
        action = ChooseOption(column=self._evaluation.choosing_column)
        return self._add(f"choose/{label}", action, **inputs)

    def _adopt(self, name: str, label: str, choice: str, options: dict[str, Models]) -> Models:
        adopted = Models()
        for seed in self._seeds(name):
            models = {role: own[seed] for role, own in options.items()}
            stage = f"adopt/{label_of(label, seed)}"
            adopted[seed] = self._add(stage, Adopt(), choice=choice, **models)
        return adopted

    # Training

    def _train(
        self, name: str, label: str, model: Model, seed: int | None, size: int, more: Inputs
    ) -> str:
        label, first = label_of(label, seed), self._experiment.systems[name].first
        if seed is None:
            return self._add(
                f"train/{label}", Pretrained(model=model), target=self._data.split("train")
            )
        if first and (sources := self._used(name, first.train_on, size)):
            rows = self._pairs(name, self._by_role(sources), seed, size)
            action = Train(model=first.applied_to(model), seed=seed)
            inputs = {
                "target": [self._data.split("train")],
                "epoch": rows,
                f"{PHASE}_1": rows,
                **more,
            }
            more = {START: [self._add(f"first/{label}", action, **inputs)]}
        return self._add_training(f"train/{label}", Train(model=model, seed=seed), name, size, more)

    def _add_training(
        self, stage: str, action: Train | Scst, name: str, size: int, more: Inputs
    ) -> str:
        """A stage that trains on the system's `train_on`, with its swept selection at `size`."""
        used = (self._used(name, phase, size) for phase in self._experiment.systems[name].train_on)
        inputs = {
            "target": [self._data.split("train")],
            "validation": [self._data.split("validation")],
        } | more
        by_name = dict(inputs)
        for number, phase in enumerate(list(filter(None, used)) or [[TARGET]], 1):
            inputs[f"{PHASE}_{number}"] = self._pairs(name, self._by_role(phase), action.seed, size)
            by_name[f"{PHASE}_{number}"] = self._pairs(name, sorted(phase), action.seed, size)
        self._add(stage, action, **inputs)
        if by_name != inputs:
            self._stages[stage] = self._stages[stage].model_copy(
                update={"released_inputs": by_name}
            )
        return stage

    def _used(self, name: str, sources: Iterable[str], size: int) -> list[str]:
        """The sources, without the swept selection at a size of 0."""
        return [source for source in sources if size or source != self._experiment.swept(name)]

    def _by_role(self, sources: Iterable[str]) -> list[str]:
        """The pool, then others by their settings, then the target. No name changes a model."""
        selections = self._experiment.selections | self._experiment.labels
        keys = {name: (1, each.model_dump_json()) for name, each in selections.items()}
        return sorted(sources, key=(keys | {POOL: (0, ""), TARGET: (2, "")}).__getitem__)

    def _pairs(self, name: str, sources: Iterable[str], seed: int, size: int) -> list[str]:
        return [stage for source in sources for stage in self._source(name, source, seed, size)]

    def _source(self, name: str, source: str, seed: int, size: int) -> list[str]:
        if selection := self._experiment.selections.get(source):
            n = size if selection.is_swept else selection.sizes[0]
            rows = [self._data.select(source, selection, seed, n)]
            source = rows[0].removeprefix("select/")
        elif source in self._experiment.labels:
            rows = [self._labelled(source)]
        else:
            rows = self._data.whole_pool() if source == POOL else [self._data.split("train")]
        return self._supported(f"{name}/{source}", rows, self._experiment.systems[name].keep)

    def _supported(self, label: str, rows: list[str], keep: Keep | None) -> list[str]:
        if not keep:
            return rows
        support = self._add(f"support/{label}", Support(metric=keep.metric), rows=rows)
        enough = Filter(column=keep.column or keep.metric.columns()[0], at_least=keep.at_least)
        return [self._add(f"filter/{label}", enough, rows=rows, support=support)]
