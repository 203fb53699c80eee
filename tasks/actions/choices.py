"""Choices on the validation split: how many pairs to add, how to train, and how to decode."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar

from sumsift.evaluation.choice import choose
from sumsift.evaluation.statistics import Scores, difference, mean_of
from sumsift.storage.manifest import Stats
from sumsift.tasks.actions.evaluation import scores_by_seed
from sumsift.tasks.stage import Action, Job, is_skipped, skip

_CHOICE = "choice.json"
_HOPELESS = 0.2  # so far below the best trial, as a share of its score


def size_role(size: int) -> str:
    return f"n_{size}"


def option_role(option: int) -> str:
    return f"option_{option}"


def chosen_option(choice: Path) -> int:
    return int(json.loads((choice / _CHOICE).read_bytes())["option"])


class ChooseSize(Action):
    """The size with the best mean on validation, or the smallest of equals. 0 adds nothing."""

    column: str
    sizes: tuple[int, ...]  # rising, from 0; each has a role, with the scores of every seed
    cautious: bool = False  # takes 0 unless another size clearly wins

    def run(self, job: Job) -> Stats:
        scores = {
            size: scores_by_seed(job.inputs[size_role(size)], self.column) for size in self.sizes
        }
        curve = [{"n": size, **_point(scores, size)} for size in self.sizes]
        best = choose(scores, prefer=[0] if self.cautious else [])
        (job.out / _CHOICE).write_text(json.dumps({"n": best}), encoding="utf-8")
        return {"n": best, "by": self.column, "curve": curve}


class ChooseOption(Action):
    """The first option, unless another clearly wins. Each has a role, with every seed's scores."""

    takes_skipped: ClassVar[bool] = True

    column: str

    def run(self, job: Job) -> Stats:
        scores = _scores_by_option(job, self.column)
        best = choose(scores, prefer=list(scores))
        (job.out / _CHOICE).write_text(json.dumps({"option": best}), encoding="utf-8")
        points = [_point(scores, n) if n in scores else None for n in range(len(job.inputs))]
        return {"option": best, "by": self.column, "points": points}


class Screen(Action):
    """Skips an option's full training if its short trial is clearly far behind the best one."""

    takes_skipped: ClassVar[bool] = True

    column: str
    option: int

    def run(self, job: Job) -> Stats:
        scores = _scores_by_option(job, self.column)
        if self.option not in scores:
            return skip(job.out)
        best = scores[choose(scores)]
        gap = difference(scores[self.option], best)
        if gap and gap.high < 0 and gap.difference < -_HOPELESS * abs(mean_of(best) or 0):
            return skip(job.out)
        return {}


class Adopt(Action):
    """A copy of the model that was chosen."""

    takes_skipped: ClassVar[bool] = True

    def run(self, job: Job) -> Stats:
        choice: Stats = json.loads((job.folder("choice") / _CHOICE).read_bytes())
        role = size_role(choice["n"]) if "n" in choice else option_role(choice["option"])
        shutil.copytree(job.folder(role), job.out, dirs_exist_ok=True)
        return choice


def _scores_by_option(job: Job, column: str) -> dict[int, Scores]:
    folders = {option: job.inputs[option_role(option)] for option in range(len(job.inputs))}
    return {n: scores_by_seed(own, column) for n, own in folders.items() if not is_skipped(own[0])}


def _point(scores: dict[int, Scores], key: int) -> Stats:
    """The mean under `key`, and its difference from that under 0."""
    point: Stats = {"mean": mean_of(scores[key])}
    if key and (gain := difference(scores[key], scores[0])):
        point |= {name: asdict(gain)[name] for name in ("difference", "low", "high")}
    return point
