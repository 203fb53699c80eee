"""A whole experiment, and the checks that its sections agree."""

from collections.abc import Collection
from typing import Annotated, Any, Self

import regex
from pydantic import AfterValidator, Field, field_validator, model_validator

from sumsift.core.errors import suggest
from sumsift.core.settings import OneOrMore, SettingError, Settings
from sumsift.experiment.data import Data
from sumsift.experiment.evaluation import Evaluation, Promote, Published
from sumsift.experiment.options import ModelOptions
from sumsift.experiment.system import POOL, TARGET, Labels, System
from sumsift.selection.guards import Guards
from sumsift.selection.take import Selection

LEAD, COMMONEST, REFERENCES = "lead", "commonest", "references"


def _usable_name(name: str) -> str:
    if not regex.fullmatch(r"\w[\w .+-]{0,79}", name):  # unlike re's, its \w has vowel signs
        raise ValueError("a name has at most 80 letters, digits, spaces and the marks _ . + -")
    return name


Name = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_usable_name)]
Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]


class Experiment(Settings):
    name: Name
    seeds: Annotated[tuple[Seed, ...], OneOrMore, Field(min_length=1, max_length=100)] = (1,)
    data: Data
    guards: Guards = Guards()
    selections: dict[Name, Selection] = Field(default_factory=dict)
    labels: dict[Name, Labels] = Field(default_factory=dict)
    models: dict[Name, ModelOptions] = Field(default_factory=dict)
    systems: dict[Name, System] = Field(default_factory=dict)
    evaluation: Evaluation = Evaluation()
    promote: Promote | None = None
    published: Published | None = None
    log_text: bool = True  # false keeps the corpora's words out of MLflow and the report

    @field_validator(
        "guards", "selections", "labels", "models", "systems", "evaluation", mode="before"
    )
    @classmethod
    def _may_be_empty(cls, given: Any) -> Any:
        return {} if given is None else given

    @field_validator("selections", "labels", "models", "systems", mode="before")
    @classmethod
    def _names_differ(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(set(map(str, given))) < len(given):
            raise ValueError("a name is given twice, as a number and as text. Rename one.")
        return given

    @field_validator("seeds")
    @classmethod
    def _differ(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed given twice would count one run as two. Remove the repeat.")
        return seeds

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        data = TARGET, POOL
        for section, reserved in {
            "selections": data,
            "labels": data,
            "systems": (LEAD, REFERENCES),
        }.items():
            for name in set(getattr(self, section)) & set(reserved):
                raise SettingError((section, name), f"the name '{name}' is built in. Use another.")
        if self.selections and not self.data.pool:
            raise SettingError(("selections",), "there is no pool to select from. Add data.pool.")
        for name, system in self.systems.items():
            self._check(name, system)
        for name in self.labels:
            self._check_labels(name)
        sizes = [self.selections[n].sizes if (n := self.swept(s)) else [0] for s in self.systems]
        if (runs := len(self.seeds) * sum(map(len, sizes))) > 5000:
            problem = f"the limit of systems × seeds × sizes is 5,000, not {runs:,}"
            raise SettingError(("systems",), f"{problem}. Divide the experiment.")
        names = [*self.simple_baselines, *self.systems]
        _require(self.evaluation.baseline, names, "evaluation", "baseline")
        for name in self.published.systems if self.published else ():
            _require(name, [*names, REFERENCES], "published", "systems", name)
        self._check_chosen("prefer")
        self._check_chosen("choose_from")
        if self.promote:
            self._check_promotion(self.promote)
        return self

    def _check_chosen(self, key: str) -> None:
        place, names = ("evaluation", key), getattr(self.evaluation, key)
        for name in names:
            _require(name, self.systems, *place)
            if names.count(name) > 1:
                raise SettingError(place, f"'{name}' is named twice. Name it once.")
            if name not in self._validated:
                problem = f"'{name}' is not trained, so it has no validation scores to be chosen by"
                raise SettingError(place, f"{problem}. {suggest('', self._validated)}")

    def _check_promotion(self, promote: Promote) -> None:
        with_models = [name for name, system in self.systems.items() if not system.predictions]
        _require(promote.system, with_models, "promote", "system")
        if not (promote.system or any(map(self.is_trained, self.systems))):
            problem = "no system is trained, so none is best on validation"
            raise SettingError(("promote",), f"{problem}. Name one with `system`.")
        if self.evaluation.split != "test":
            problem = "validation rows have chosen the model, so they cannot judge it"
            raise SettingError(("promote",), f"{problem}. Remove evaluation.split.")

    def _check(self, name: str, system: System) -> None:
        place = ("systems", name)
        sources = [TARGET, *self.selections, *self.labels, *([POOL] if self.data.pool else [])]
        for source in system.sources:
            key = "first" if system.first and source in system.first.train_on else "train_on"
            _require(source, sources, *place, key)
        swept = self._swept_in(system)
        if swept and system.origin:
            fix = f"Give '{swept[0]}' one n, or train the system in 'from' on it."
            raise SettingError((*place, "train_on"), f"SCST cannot choose a size. {fix}")
        if len(swept) > 1:
            fix = f"Give '{swept[0]}' or '{swept[1]}' one n."
            raise SettingError((*place, "train_on"), f"a system chooses only one size. {fix}")
        _require(system.model, self.models, *place, "model")
        _require(system.origin, self.systems, *place, "from")
        if system.predictions:
            return
        origin = self.systems[system.origin or name]
        if system.only_reranks and origin.scst:
            return  # that system is checked in its turn
        if (model := system.model or origin.model) is None:
            raise SettingError((*place, "from"), "name a system that has a 'model' of its own.")
        for option in self.models[model].settings:
            kind = f"'{model}' is of kind {option.kind}"
            if system.scst and not option.supports_scst:
                raise SettingError(
                    place, f"SCST needs a model of kind seq2seq or causal. '{model}' is not."
                )
            if system.train_on and not option.supports_training:
                raise SettingError(place, f"{kind}, which cannot be trained. Write train_on: [].")
            if system.first and not option.supports_start:
                problem = f"{kind}, which cannot go on from a trained model"
                raise SettingError((*place, "first"), f"{problem}. Put all its data in train_on.")
            if not (system.train_on or option.supports_untrained):
                problem = f"{kind}, which cannot be used untrained"
                raise SettingError(
                    place, f"{problem}. Say what it learns from: train_on: [target]."
                )
        if system.from_seed not in (None, *self.seeds):
            raise SettingError((*place, "from_seed"), f"name one of the seeds {list(self.seeds)}.")

    def _check_labels(self, name: str) -> None:
        place, teacher = ("labels", name), self.labels[name].by
        if name in self.selections:
            raise SettingError(place, f"'{name}' also names a selection. Rename one.")
        if not self.data.unlabelled:
            raise SettingError(place, "there are no documents to summarise. Add data.unlabelled.")
        writers = [each for each, system in self.systems.items() if not system.predictions]
        _require(teacher, [LEAD, *writers], *place, "by")
        if name in self.labels_behind(teacher):
            problem = f"'{teacher}' learns from '{name}', so it cannot write them"
            raise SettingError((*place, "by"), f"{problem}. Name another system.")

    def labels_behind(self, system: str) -> list[str]:
        """The labels that it learns from: itself, through `from`, or through its teachers."""
        systems, found = [system], []
        for own in filter(None, map(self.systems.get, systems)):  # the list grows meanwhile
            found += [name for name in own.sources if name in self.labels and name not in found]
            behind = [own.origin, *(self.labels[name].by for name in found)]
            systems += [name for name in behind if name and name not in systems]
        return found

    def swept(self, system: str) -> str | None:
        """The selection whose size this system chooses."""
        return next(iter(self._swept_in(self.systems[system])), None)

    def _swept_in(self, system: System) -> list[str]:
        return [n for n in system.sources if n in self.selections and self.selections[n].is_swept]

    def is_trained(self, name: str) -> bool:
        """Whether it has a model for each seed."""
        if system := self.systems.get(name):
            if system.only_reranks:
                return self.is_trained(str(system.origin))
            return bool(system.train_on) and not system.predictions
        return False

    @property
    def candidates(self) -> list[str]:
        """The systems that can be chosen."""
        return list(self.evaluation.choose_from) or self._validated

    @property
    def _validated(self) -> list[str]:
        """The systems that are trained, or all if none is."""
        return list(filter(self.is_trained, self.systems)) or list(self.systems)

    @property
    def simple_baselines(self) -> list[str]:
        """The built-in systems. `commonest` gives way to a user's system of that name."""
        return [name for name in (LEAD, COMMONEST) if name not in self.systems]

    @property
    def baseline(self) -> str:
        """The one named, else the first system that is trained on the target alone, else lead."""
        alone = (
            name
            for name, system in self.systems.items()
            if system.model and system.sources == [TARGET] and not (system.keep or system.rerank)
        )
        return self.evaluation.baseline or next(alone, LEAD)

    def model_name(self, system: str) -> str:
        own = self.systems[system]
        return own.model or self.model_name(str(own.origin))

    def options_of(self, system: str) -> ModelOptions:
        return self.models[self.model_name(system)]


def _require(name: str | None, known: Collection[str], *place: str) -> None:
    if name is not None and name not in known:
        raise SettingError(place, f"'{name}' is not defined. {suggest(name, known)}")
