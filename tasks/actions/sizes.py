"""How much of a ranking to train on."""

import json
import shutil
from dataclasses import asdict

import numpy as np

from sumsift.evaluation.statistics import difference
from sumsift.storage.manifest import Stats
from sumsift.tasks.actions.evaluation import read_scores
from sumsift.tasks.stage import Action, Job

_CHOICE = "choice.json"


def role_of(size: int) -> str:
    return f"n_{size}"


class ChooseSize(Action):
    """The size with the best mean on validation, or the smallest of equals. 0 adds nothing."""

    column: str
    sizes: tuple[int, ...]  # rising, from 0; each has a role, with the scores of every seed

    def run(self, job: Job) -> Stats:
        scores = {
            size: np.stack(
                [read_scores(folder)[self.column] for folder in job.inputs[role_of(size)]]
            )
            for size in self.sizes
        }
        curve = []
        for size, table in scores.items():
            defined = table[~np.isnan(table)]
            point: Stats = {"n": size, "mean": float(defined.mean()) if len(defined) else None}
            if size and (gain := difference(table, scores[0])):
                point |= {key: asdict(gain)[key] for key in ("difference", "low", "high")}
            curve.append(point)
        best = max(curve, key=lambda point: -np.inf if point["mean"] is None else point["mean"])
        (job.out / _CHOICE).write_text(json.dumps({"n": best["n"]}), encoding="utf-8")
        return {"n": best["n"], "by": self.column, "curve": curve}


class Adopt(Action):
    """The model of the chosen size, as the system's own."""

    def run(self, job: Job) -> Stats:
        size = json.loads((job.folder("choice") / _CHOICE).read_bytes())["n"]
        shutil.copytree(job.folder(role_of(size)), job.out, dirs_exist_ok=True)
        return {"n": size}
