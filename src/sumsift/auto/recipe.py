"""The one recipe that `train` follows, and how much of it fits in the seconds that it has.

docs/train.md describes it, and gives its results.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

Style = Literal["auto", "extract", "rewrite"]

EXTRACT, REWRITE, ADAPTED, CONTROL = "extract", "rewrite", "adapted", "random_first"
TEACHER, STUDENT = "teacher", "student"
BATCH_SIZE = 4
FEWEST_FIRST = 80  # rows of a pool or of a teacher that are worth a training

_EPOCHS, _ENOUGH_UPDATES, _FEWEST_UPDATES = 3, 50, 20
_MOST_FIRST = 20_000
_RUN_SECONDS = 30  # `extract`, the simple baselines, the report and MLflow
_ROW_SECONDS = 0.01  # checking and shortening a pair
_SLACK = 1.25  # a training may take at least so much longer than planned before its clock ends it
_LEAST_MINUTES = 0.5  # of that clock


@dataclass(frozen=True)
class Costs:
    """Seconds on this machine."""

    loading: float  # the model, or storing it
    encoding: float  # a document, the first time that training meets it
    learning: float  # from a pair, each time
    writing: float  # a summary
    judging: float  # it

    def training(self, pairs: int, epochs: float = 1) -> float:
        return pairs * (min(1, epochs) * self.encoding + epochs * self.learning)


@dataclass(frozen=True)
class Counts:
    """The numbers of pairs and documents."""

    train: int
    held_out: int
    judged: int  # of those, and of a test split that the user has set apart
    pool: int = 0
    unlabelled: int = 0
    teacher_seconds: float = 0  # for one document


@dataclass(frozen=True)
class Workload:
    """How much of each part the rewriting systems have."""

    epochs: float
    taught: int = 0  # unlabelled documents
    first: int = 0  # rows of the pool
    control: bool = False  # as many at random

    def seconds(self, counts: Counts, costs: Costs) -> float:
        """About how long the run takes, with the export."""
        judged = counts.judged
        system = 3 * costs.loading + costs.training(counts.train, self.epochs)
        system += judged * (costs.writing + costs.judging)
        firsts = filter(None, [self.taught, self.first, self.control * self.first])
        others = sum(2 * costs.loading + costs.training(rows) + system for rows in firsts)
        teaching = bool(self.taught) * (self.taught + judged) * counts.teacher_seconds
        clock = 60 * _limit(costs.training(counts.train, self.epochs)) / 2
        refit = 3 * costs.loading + min(clock, costs.training(2 * counts.held_out, 1.5))
        baselines = _RUN_SECONDS + judged * costs.judging  # `commonest` is judged too
        return baselines + _ROW_SECONDS * counts.train + system + others + teaching + refit


def least(counts: Counts) -> Workload:
    """The smallest recipe that is worth running."""
    return _with_updates(counts, _FEWEST_UPDATES)


def enough(counts: Counts) -> Workload:
    """The recipe that a model must fit in to be chosen over a smaller one."""
    return _with_updates(counts, _ENOUGH_UPDATES)


def _with_updates(counts: Counts, updates: int) -> Workload:
    epochs = min(_EPOCHS, _rounded(updates * BATCH_SIZE / counts.train))
    return Workload(epochs, taught=min(counts.unlabelled, FEWEST_FIRST))


def sized(counts: Counts, costs: Costs, seconds: float) -> Workload:
    """The time goes to the user's pairs, then to a teacher's, and what is left to a pool."""
    recipe = least(counts)

    def grow(name: str, values: Any) -> None:
        """Take the first of these values that fits."""
        nonlocal recipe
        larger = (replace(recipe, **{name: value}) for value in values)
        recipe = next((it for it in larger if it.seconds(counts, costs) <= seconds), recipe)

    fewer = (_rounded(_EPOCHS * 0.95**number) for number in range(300))
    grow("epochs", [epochs for epochs in fewer if epochs > recipe.epochs])
    if recipe.epochs == _EPOCHS:
        grow("taught", range(min(counts.unlabelled, _MOST_FIRST), recipe.taught, -BATCH_SIZE))
        grow("first", range(min(counts.pool, 8 * FEWEST_FIRST), FEWEST_FIRST - 1, -BATCH_SIZE))
        grow("control", [bool(recipe.first)])
        if recipe.control:
            grow("first", range(min(counts.pool, _MOST_FIRST), recipe.first, -BATCH_SIZE))
    return recipe


def seconds_for_pool(counts: Counts, costs: Costs) -> float:
    """The time in which `sized` uses the pool."""
    taught = min(counts.unlabelled, _MOST_FIRST)
    return Workload(_EPOCHS, taught, FEWEST_FIRST + BATCH_SIZE).seconds(counts, costs)


def extracting(judge: bool) -> dict[str, Any]:
    """The sections of an experiment that trains `extract` alone."""
    metric = "supported_rouge" if judge else {"kind": "supported_rouge", "judge": None}
    return {
        "models": {EXTRACT: {"kind": "extract"}},
        "systems": {EXTRACT: {"model": EXTRACT, "train_on": ["target"]}},
        "evaluation": {"metrics": [metric, "rouge"], "baseline": "lead"},
    }


def with_rewriting(
    sections: dict[str, Any],
    recipe: Workload,
    counts: Counts,
    costs: Costs,
    *,
    model: dict[str, Any],
    teacher: dict[str, Any] | None,
    is_long: bool,
    seconds: float,
) -> dict[str, Any]:
    """Those sections with the rewriting systems too. Their clocks share any spare seconds."""
    slack = max(_SLACK, seconds / recipe.seconds(counts, costs))

    def first(source: str, rows: int) -> dict[str, Any]:
        minutes = _limit(costs.training(rows), slack)
        return plain | {"first": {"train_on": source, "minutes": minutes}}

    plain: dict[str, Any] = {"model": "model", "train_on": ["target"]}
    plain["repair"] = model.get("decode", {}).get("grounded", True)
    minutes = _limit(costs.training(counts.train, recipe.epochs), slack)
    models = {"model": model | {"epochs": recipe.epochs, "minutes": minutes}}
    systems, selections, labels = {REWRITE: plain}, {}, {}
    arms = [(ADAPTED, "similar", "pair"), (CONTROL, "random", "random")]
    for system, selection, ranking in arms[: bool(recipe.first) + recipe.control]:
        selections[selection] = {"scorer": ranking, "n": recipe.first}
        systems[system] = first(selection, recipe.first)
    if teacher and recipe.taught:
        models[TEACHER], labels["taught"] = teacher, {"by": TEACHER, "limit": recipe.taught}
        systems[TEACHER] = {"model": TEACHER, "train_on": []}
        systems[STUDENT] = first("taught", recipe.taught)
    # A few dozen documents choose badly, so what does best as a rule must be clearly beaten.
    rewriting = [STUDENT, REWRITE] if STUDENT in systems else [REWRITE]
    prefer = [EXTRACT, *rewriting] if is_long else [*rewriting, EXTRACT]
    baseline = {"baseline": REWRITE} if len(systems) > 1 and not is_long else {}
    return {
        "selections": selections,
        "labels": labels,
        "models": sections["models"] | models,
        "systems": sections["systems"] | systems,
        "evaluation": sections["evaluation"] | baseline | {"prefer": prefer},
    }


def _limit(seconds: float, slack: float = _SLACK) -> float:
    return max(_LEAST_MINUTES, math.ceil(slack * seconds / 6) / 10)


def _rounded(epochs: float) -> float:
    return float(f"{epochs:.2g}")
