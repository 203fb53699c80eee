"""The recipe that `train` follows, sized to the seconds that it has.

docs/train.md describes it, and gives its results.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from sumsift.auto.timing import Speed
from sumsift.models.decoding import Decode

BATCH_SIZE, LEARNING_RATE = 8, 5e-4
OTHER_LEARNING_RATES = (2e-4, 1e-3)
CANDIDATES, RECALL_WEIGHT = 48, 1.75
CHECK = {"metric": "faithfulness", "shortlist": 8, "weight": 1.5, "enough": 0.7}
PLAIN, ADAPTED, CONTROL = "plain", "adapted", "random_first"
TEACHER, STUDENT = "teacher", "student"
RERANKED = {PLAIN: "plain_reranked", ADAPTED: "adapted_reranked", STUDENT: "student_reranked"}
FAITHFUL = {origin: f"{origin}_faithful" for origin in RERANKED}

_FEWEST_STEPS, _FEWEST_DOCUMENTS, _MOST_DOCUMENTS = 20, 15, 300
_ENOUGH_STEPS = 50  # before reranking gains more than further updates
_WORTH_REFITTING = 0.1  # held-out pairs for each training pair
_FEWEST_FIRST, _ENOUGH_FIRST = 80, 2000  # pool rows
_EVALUATION_SHARE = 0.3  # of the time
_RUN_SECONDS = 40  # servers, the report and MLflow
_MODEL_SECONDS = 8  # loading, saving and scoring one model
_CHECKED = 6  # candidates of a document that are scored before one is good enough
_VALIDATION = 1 / 3  # a batch of it, in updates


@dataclass(frozen=True)
class Data:
    """The numbers of pairs."""

    train: int
    validation: int
    test: int
    pool: int = 0
    may_refit: bool = True  # not on a test split that the user has set apart
    unlabelled: int = 0
    teacher_seconds: float = 0  # for one document
    is_english: bool = True
    has_judges: bool = True  # whether `faithfulness` can judge these documents here


@dataclass(frozen=True)
class Recipe:
    """How much of each part the experiment has."""

    epochs: float
    documents: int  # evaluated, of each held-out split
    first: int = 0  # rows of the pool
    taught: int = 0  # unlabelled documents
    candidates: int = 0
    faithful: bool = False  # whether `faithfulness` also chooses among the candidates
    refit: bool = False
    control: bool = False  # a random selection of the same size
    learning_rates: tuple[float, ...] = (LEARNING_RATE,)
    decodings: tuple[dict[str, Any], ...] = ()  # beside the default
    seeds: int = 1

    def seconds(self, data: Data, speed: Speed, pool_step: float) -> float:
        """About how long it takes."""
        validation, test = min(data.validation, self.documents), min(data.test, self.documents)
        epoch = speed.step * data.train / BATCH_SIZE
        checks = _VALIDATION * speed.step * validation / BATCH_SIZE
        training = _MODEL_SECONDS + self.epochs * epoch + checks
        first = _MODEL_SECONDS + pool_step * self.first / BATCH_SIZE
        selections, rates = bool(self.first) + self.control, len(self.learning_rates)
        validating = validation * speed.document()
        trials = (rates > 1) * rates * (_MODEL_SECONDS + self.epochs * epoch / 5 + validating / 2)
        system = (
            rates * training + (rates + len(self.decodings)) * validating + test * speed.document()
        )
        reranking = (validation + test) * (speed.document(self.candidates) - speed.document())
        checking = 2 * _MODEL_SECONDS + (validation + test) * _CHECKED * speed.checking
        reranking += self.faithful * checking
        each_seed = (1 + selections) * system + selections * rates * first
        each_seed += (1 + bool(self.first)) * reranking
        teaching = bool(self.taught) * (self.taught + test) * data.teacher_seconds
        learning = rates * (_MODEL_SECONDS + speed.step * self.taught / BATCH_SIZE)
        each_seed += bool(self.taught) * (learning + system + reranking)
        everything = 1 + (data.validation + data.test) / data.train
        refit = self.refit * (_MODEL_SECONDS + self.epochs * epoch * everything)
        return _RUN_SECONDS + trials + teaching + self.seeds * each_seed + refit

    def sections(
        self, model: dict[str, Any], scorer: dict[str, Any], teacher: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        """Its part of an experiment file."""
        rates = list(self.learning_rates) if self.learning_rates[1:] else self.learning_rates[0]
        settings: dict[str, Any] = {
            "epochs": self.epochs,
            "learning_rate": rates,
            "keep_weights": "last",  # a few validation pairs choose a step badly
            "validation_pairs": self.documents,
        }
        if self.decodings:
            decodings = [{"beams": Decode().beams}, *self.decodings]
            settings["decode"] = [model.get("decode", {}) | each for each in decodings]
        systems: dict[str, Any] = {PLAIN: {"model": "model", "train_on": ["target"]}}
        selections = {}
        arms = [(ADAPTED, "similar", scorer), (CONTROL, "random", "random")]
        for system, selection, ranking in arms[: bool(self.first) + self.control]:
            selections[selection] = {"scorer": ranking, "n": self.first}
            systems[system] = {"model": "model", "first": [selection], "train_on": ["target"]}
        models, labels = {"model": model | settings}, {}
        if teacher and self.taught:
            models[TEACHER], labels["taught"] = teacher, {"by": TEACHER, "limit": self.taught}
            systems[TEACHER] = {"model": TEACHER, "train_on": []}
            systems[STUDENT] = {"model": "model", "first": ["taught"], "train_on": ["target"]}
        rerank = {"candidates": self.candidates, "recall_weight": RECALL_WEIGHT}
        for origin in [name for name in RERANKED if self.candidates and name in systems]:
            systems[RERANKED[origin]] = {"from": origin, "rerank": dict(rerank)}
            if self.faithful:
                systems[FAITHFUL[origin]] = {"from": origin, "rerank": rerank | CHECK}
        return {
            "seeds": list(range(1, self.seeds + 1)),
            "selections": selections,
            "labels": labels,
            "models": models,
            "systems": systems,
            "evaluation": {"baseline": PLAIN, "limit": self.documents},
        }


def least(data: Data) -> Recipe:
    """The smallest recipe that is worth running."""
    epochs = min(_epochs(data), _rounded(_FEWEST_STEPS * BATCH_SIZE / data.train))
    return Recipe(epochs, _FEWEST_DOCUMENTS, taught=min(data.unlabelled, _FEWEST_FIRST))


def full(data: Data) -> Recipe:
    """The recipe that a model must fit in to be chosen over a smaller one."""
    first, taught = min(data.pool, 640), min(data.unlabelled, 640)
    return Recipe(_epochs(data), 2 * _FEWEST_DOCUMENTS, first, taught, CANDIDATES // 2, refit=True)


def sized(data: Data, speed: Speed, pool_step: float, seconds: float) -> Recipe:
    """From the least recipe, it adds each part that still fits, those that gain most first."""
    recipe = least(data)

    def grow(name: str, values: Any) -> None:
        """Take the first of these values that fits."""
        nonlocal recipe
        larger = (replace(recipe, **{name: value}) for value in values)
        recipe = next((r for r in larger if r.seconds(data, speed, pool_step) <= seconds), recipe)

    def first_up_to(rows: int) -> range:
        return range(min(rows, data.pool), max(_FEWEST_FIRST - 1, recipe.first), -BATCH_SIZE)

    def taught_up_to(rows: int) -> range:
        return range(min(rows, data.unlabelled), recipe.taught, -BATCH_SIZE)

    def epochs_up_to(most: float) -> list[float]:
        shorter = (_rounded(most * 0.95**number) for number in range(300))
        return [epochs for epochs in shorter if epochs > recipe.epochs]

    grow("epochs", epochs_up_to(min(_epochs(data) / 2, _ENOUGH_STEPS * BATCH_SIZE / data.train)))
    grow("candidates", (CANDIDATES // 2, 16, 8))
    # Agreement alone chooses summaries that are less faithful than the model's own.
    grow("faithful", [data.has_judges and bool(recipe.candidates)])
    grow("epochs", epochs_up_to(_epochs(data)))
    if recipe.epochs < _epochs(data):  # the target's own pairs are worth more than the rest
        return recipe
    grow("refit", [data.may_refit and data.validation + data.test > _WORTH_REFITTING * data.train])
    grow("candidates", [CANDIDATES])
    grow("taught", taught_up_to(_ENOUGH_FIRST))  # closer to the target than any pool
    grow("first", first_up_to(640))
    affordable = int(_EVALUATION_SHARE * seconds / (4 * speed.document(recipe.candidates)))
    grow("documents", range(min(affordable, _MOST_DOCUMENTS), recipe.documents, -1))
    grow("control", [bool(recipe.first)])
    grow("first", first_up_to(_ENOUGH_FIRST))
    if speed.beams > 1:
        grow("decodings", [({"length_penalty": 2.0}, {"no_repeat_ngram": 3}, {"beams": 1})])
    grow("learning_rates", [(LEARNING_RATE, *OTHER_LEARNING_RATES[:n]) for n in (2, 1)])
    grow("seeds", (5, 4, 3, 2))
    grow("taught", taught_up_to(10 * _ENOUGH_FIRST))
    grow("first", first_up_to(10 * _ENOUGH_FIRST))
    return recipe


def _epochs(data: Data) -> float:
    """Five passes over up to 200 pairs, and fewer over more."""
    return min(5.0, max(2.0, round(71 / math.sqrt(data.train), 1)))


def _rounded(epochs: float) -> float:
    return float(f"{epochs:.2g}")
