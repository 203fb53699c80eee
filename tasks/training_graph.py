"""The stages that train a system's models, and that choose among its options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sumsift.experiment.schema import LEAD, Experiment
from sumsift.experiment.system import POOL, TARGET, Keep, Step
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
from sumsift.tasks.actions.guards import Filter, Repair, Support
from sumsift.tasks.actions.training import FitLead, Pretrained, Scst, Train, Trial
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.runs import Choices, Labelling, label_of
from sumsift.tasks.stage import PHASE, START, Stages
from sumsift.tasks.summary_graph import SummaryGraph

Inputs = dict[str, list[str]]  # role → names of stages
BySeed = dict[int | None, str]  # seed → the stage that gives its model

REPAIR_STAGES = "repair/train", "repair/train/figures"

_TRIAL_SHARE = 0.2  # of an option's updates


@dataclass
class Models:
    """A system's models, and the stages that chose them."""

    by_seed: BySeed = field(default_factory=dict)
    choices: Choices = field(default_factory=Choices)
    trained: dict[tuple[int, int], BySeed] = field(default_factory=dict)  # by size and option


class TrainingGraph:
    """Adds a system's models to `stages`, after those of its origin and its teachers' labels.

    No stage depends on a result to exist. Every option has its stages, a `choose` stage names the
    best, and an `adopt` stage copies that model. The settings are chosen for each size, then the
    size, and then the decoding.
    """

    def __init__(
        self,
        experiment: Experiment,
        data: DataGraph,
        summaries: SummaryGraph,
        labellings: Mapping[str, Labelling],
        stages: Stages,
    ) -> None:
        self._experiment, self._column = experiment, experiment.evaluation.choosing_column
        self._data, self._summaries, self._labellings = data, summaries, labellings
        self._add = stages.add

    def simple_baseline(self, name: str) -> Models:
        lead = FitLead(sentences=self._experiment.evaluation.lead_sentences)
        action = lead if name == LEAD else Pretrained(model=Commonest())
        return Models({None: self._add(f"train/{name}", action, target=self._data.split("train"))})

    def system(self, name: str, origin: Models | None) -> Models:
        models = self._from_origin(name, origin) if origin else self._from_settings(name)
        options = self._experiment.options_of(name)
        if options.decodings[1:]:
            scores = [
                self._summaries.validate_models(f"{name}/decode-{n}", models.by_seed, options, each)
                for n, each in enumerate(options.decodings, 1)
            ]
            models.choices.decoding = self._choose_option(f"{name}/decode", scores)
        return models

    def supported(self, label: str, rows: list[str], keep: Keep | None) -> list[str]:
        """The pairs that pass `keep`."""
        if not keep:
            return rows
        support = self._add(f"support/{label}", Support(metric=keep.metric), rows=rows)
        enough = Filter(column=keep.column or keep.metric.columns()[0], at_least=keep.at_least)
        return [self._add(f"filter/{label}", enough, rows=rows, support=support)]

    # Choices on validation

    def _from_origin(self, name: str, origin: Models) -> Models:
        system, starts = self._experiment.systems[name], origin.by_seed
        [settings, *_] = self._experiment.options_of(name).settings
        models = Models(choices=replace(origin.choices, decoding=None))
        for seed in self._experiment.seeds:
            from_seed = seed if system.from_seed is None else system.from_seed
            start = {START: [starts.get(None) or starts[from_seed]]}  # None is untrained
            models.by_seed[seed] = self._train(name, name, settings, seed, 0, start)
        return models

    def _from_settings(self, name: str) -> Models:
        models, options = Models(), self._experiment.options_of(name)
        if not (swept := self._experiment.swept(name)):
            models.by_seed = self._best_option(name, name, 0, models)
            return models
        sizes, by_size, scores = (0, *self._experiment.selections[swept].sizes), {}, {}
        for size in sizes:
            label, role = f"{name}/n-{size}", size_role(size)
            by_size[role] = self._best_option(name, label, size, models)
            scores[role] = self._summaries.validate_models(label, by_size[role], options)
        cautious = bool(self._experiment.systems[name].first)
        choose = ChooseSize(column=self._column, sizes=sizes, cautious=cautious)
        models.choices.size = self._add(f"choose/{name}/n", choose, **scores)
        models.by_seed = self._adopt(name, name, models.choices.size, by_size)
        return models

    def _best_option(self, name: str, label: str, size: int, models: Models) -> BySeed:
        options, screens = self._experiment.options_of(name), self._screens(name)
        by_option, scores = {}, []
        for option, settings in enumerate(options.settings):
            own = f"{label}/option-{option + 1}" if options.settings[1:] else label
            trained = by_option[option_role(option)] = models.trained[size, option] = {
                seed: self._train(name, own, settings, seed, size, screens.get(option, {}))
                for seed in seeds_of(name, self._experiment)
            }
            if not options.settings[1:]:
                return trained
            scores.append(self._summaries.validate_models(own, trained, options))
        choice = models.choices.settings[size] = self._choose_option(f"{label}/option", scores)
        return self._adopt(name, label, choice, by_option)

    def _screens(self, name: str) -> dict[int, Inputs]:
        """For each option but the first, an input that skips its training if its trial is poor.

        A trial has only the last step, so one set of them serves every size.
        """
        options, seed = self._experiment.options_of(name), seeds_of(name, self._experiment)[0]
        trials = [model.shortened(_TRIAL_SHARE) for model in options.settings]
        if seed is None or not trials[1:] or not all(trials):
            return {}
        last, scores = self._experiment.systems[name].steps[-1], {}
        for option, model in enumerate(filter(None, trials)):
            own = f"{name}/option-{option + 1}/trial"
            action = (Trial if option else Train)(model=model, seed=seed)
            inputs = self._inputs(name, last, seed, 0)
            inputs["validation"] = []
            trial = self._add(f"train/{own}", action, **inputs)
            scores[option_role(option)] = self._summaries.validate_models(
                own, {None: trial}, options, Decode(beams=1)
            )
        screens = {}
        for option in range(1, len(trials)):
            stage = f"screen/{name}/option-{option + 1}"
            screen = Screen(column=self._column, option=option)
            screens[option] = {"screen": [self._add(stage, screen, **scores)]}
        return screens

    def _choose_option(self, label: str, scores: Sequence[list[str]]) -> str:
        inputs = {option_role(option): own for option, own in enumerate(scores)}
        return self._add(f"choose/{label}", ChooseOption(column=self._column), **inputs)

    def _adopt(self, name: str, label: str, choice: str, options: dict[str, BySeed]) -> BySeed:
        adopted = BySeed()
        for seed in seeds_of(name, self._experiment):
            models = {role: own[seed] for role, own in options.items()}
            stage = f"adopt/{label_of(label, seed)}"
            adopted[seed] = self._add(stage, Adopt(), choice=choice, **models)
        return adopted

    # Training

    def _train(
        self, name: str, label: str, model: Model, seed: int | None, size: int, before: Inputs
    ) -> str:
        """A stage for each of the system's steps, which goes on from the one before it."""
        label = label_of(label, seed)
        if seed is None:
            target = self._data.split("train")
            return self._add(f"train/{label}", Pretrained(model=model), target=target)
        for step in self._experiment.systems[name].steps:
            if inputs := self._inputs(name, step, seed, size):
                settings = step.first.applied_to(model) if step.first else model
                action = (
                    Scst(scst=step.scst, seed=seed)
                    if step.scst
                    else Train(model=settings, seed=seed)
                )
                before = {START: [self._add(f"{step.name}/{label}", action, **inputs | before)]}
        return before[START][0]

    def _inputs(self, name: str, step: Step, seed: int, size: int) -> Inputs:
        """What the step reads, with the swept selection at `size`. Empty if it is left out."""
        left_out = None if size else self._experiment.swept(name)
        used = ([source for source in phase if source != left_out] for phase in step.phases)
        phases = list(filter(None, used))
        if step.first and not phases:
            return {}
        rows = [self._pairs(name, phase, seed, size) for phase in phases or [[TARGET]]]
        inputs = {"target": [self._data.split("train")]}
        if step.first:  # its epochs count its own rows, and the target's pairs cannot judge it
            inputs["epoch"] = rows[0]
        else:
            inputs["validation"] = [self._data.split("validation")]
        return inputs | {f"{PHASE}_{number}": own for number, own in enumerate(rows, 1)}

    def _pairs(self, name: str, sources: Sequence[str], seed: int, size: int) -> list[str]:
        """The pool, then others by their settings, then the target. No name changes a model."""
        others = self._experiment.selections | self._experiment.labels
        order = {source: (1, each.model_dump_json()) for source, each in others.items()}
        order |= {POOL: (0, ""), TARGET: (2, "")}
        return [
            stage
            for source in sorted(sources, key=order.__getitem__)
            for stage in self._source(name, source, seed, size)
        ]

    def _source(self, name: str, source: str, seed: int, size: int) -> list[str]:
        if selection := self._experiment.selections.get(source):
            n = size if selection.is_swept else selection.sizes[0]
            rows = [self._data.select(source, selection, seed, n)]
            source = rows[0].removeprefix("select/")
        elif source in self._experiment.labels:
            rows = [self._labellings[source].pairs]
        elif source == POOL:
            rows = self._data.whole_pool()
        elif check := self._experiment.systems[name].repair:
            stage = REPAIR_STAGES[0] if check is True else REPAIR_STAGES[1]
            rows = [self._add(stage, Repair(names=check is True), rows=self._data.split("train"))]
        else:
            rows = [self._data.split("train")]
        return self.supported(f"{name}/{source}", rows, self._experiment.systems[name].keep)


def seeds_of(name: str, experiment: Experiment) -> tuple[int | None, ...]:
    """A system that is not trained has one run, whose seed is None."""
    return experiment.seeds if experiment.is_trained(name) else (None,)
