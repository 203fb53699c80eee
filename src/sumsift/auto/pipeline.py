"""The steps of `train`: write an experiment, run it, and export what won."""

import io
import json
import logging
import math
import os
import shutil
import time
import uuid
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import regex
from ruamel.yaml import YAML

from sumsift.api import (
    CorpusLike,
    Explain,
    PathLike,
    check_outside,
    corpora_of,
    entry_point,
    execute,
)
from sumsift.auto.conclusion import conclusion, winner
from sumsift.auto.teacher import Teacher
from sumsift.corpus.discovery.files import expand_user
from sumsift.corpus.generated import PREFIX
from sumsift.errors import InputError
from sumsift.experiment.data import Corpus, Data
from sumsift.models.saved import DECODING
from sumsift.settings import checked
from sumsift.storage.files import write_atomically
from sumsift.storage.liveness import mark_alive, run_marker
from sumsift.storage.locations import REPORT, home
from sumsift.storage.store import Store
from sumsift.tasks.outcome import RunFailedError
from sumsift.tasks.outputs.export import can_refit, export

DEFAULT_MINUTES, MOST_MINUTES = 15, 7 * 24 * 60
EXPERIMENT = "experiment.yaml"
_STATE, _DRAFT, FORMAT_VERSION = "sumsift_train.json", ".draft", 1
_HEADER = """\
# Written by `sumsift train`. To change the recipe, edit this file and give the same command again:
# only what the change affects is built again. `sumsift run` takes this file too.
"""

log = logging.getLogger(__name__)


@entry_point
def train(
    target: CorpusLike,
    output: PathLike,
    *,
    pool: CorpusLike = None,
    unlabelled: CorpusLike = None,
    model: PathLike | None = None,
    teacher: str | None = None,
    teacher_model: str | None = None,
    teacher_key_variable: str | None = None,
    minutes: float = DEFAULT_MINUTES,
    refit: bool = True,
    explain: Explain | None = None,
) -> Path:
    """Train a summariser in about so many minutes, into the folder `output`, which is returned.

    The folder also gets the experiment and its report. Called again, it goes on where it stopped.
    `teacher` is the address of an OpenAI-compatible server, which summarises `unlabelled`.
    `refit` lets it train the winner again, on the pairs that it held out too.
    `explain`, such as `print`, is told what won, by how much, and three of its summaries.
    """
    started, out, store = time.monotonic(), Path(output).expanduser(), Store(home())
    if not (isinstance(minutes, int | float) and 0 < minutes <= MOST_MINUTES):
        raise InputError(f"minutes is {minutes}. Give a number above 0, up to {MOST_MINUTES:,}.")
    data = checked(Data, {"target": target, "pool": pool, "unlabelled": unlabelled})
    if bool(teacher) != bool(data.unlabelled) or (
        not teacher and (teacher_model or teacher_key_variable)
    ):
        raise InputError(
            "--unlabelled and --teacher go together: the teacher, at an address such as "
            "http://127.0.0.1:8080/v1, summarises those documents. Give both."
        )
    endpoint = Teacher(teacher, teacher_model, teacher_key_variable) if teacher else None
    check_outside(out / "config.json", corpora_of(data))
    corpora = _corpora(data, out)
    pretrained = None if model is None else _pretrained(os.fspath(model))
    request: dict[str, Any] = {"data": corpora, "model": pretrained, "minutes": float(minutes)}
    request["teacher"] = endpoint and asdict(endpoint)
    state = _state(out, request)

    with mark_alive(run_marker(store.home, str(uuid.uuid4()))):  # which holds off `gc`
        if (out / EXPERIMENT).exists():
            log.info("Going on with %s.", out / EXPERIMENT)
        else:
            from sumsift.auto.design import design  # which imports torch

            found = design(data, pretrained, minutes, store, started, endpoint)
            state["refit"] = found.refit
            write_atomically(out / _STATE, json.dumps(state, indent=2))
            sections = {"name": _name(out), "data": corpora | {"split": found.split}}
            write_atomically(out / EXPERIMENT, _HEADER + _as_yaml(sections | found.sections))
            log.info(
                "Wrote %s. It needs about %d minutes.",
                out / EXPERIMENT,
                math.ceil(found.seconds / 60),
            )

        outcome = execute(out / EXPERIMENT)
        graph, artifacts, results = outcome.graph, outcome.artifacts, outcome.results
        if not results or results.experiment.baseline in results.failed:
            raise RunFailedError(outcome)
        system = winner(results, graph, artifacts)
        refit = refit and state["refit"] and can_refit(graph.runs[system][0], graph, artifacts)
        shutil.rmtree(out / _DRAFT, ignore_errors=True)
        export(graph, system, out / _DRAFT, store, refit=refit)
    shutil.copyfile(outcome.folder / REPORT, out / _DRAFT / REPORT)
    _replace_files(out, state)

    if explain:
        again = "It was then trained again on all your pairs. " * refit
        explain(f"{conclusion(system, results, graph, artifacts)}\n\n{again}Report: {out / REPORT}")
    if outcome.failures:  # of other systems, which leave the model usable
        raise RunFailedError(outcome)
    return out


def _state(out: Path, request: dict[str, Any]) -> dict[str, Any]:
    """What an earlier call left in the folder, if it asked for the same."""
    try:
        state: dict[str, Any] = json.loads((out / _STATE).read_bytes())
    except (OSError, ValueError):
        if out.exists() and (
            not out.is_dir() or any(not p.name.startswith(".") for p in out.iterdir())
        ):
            raise InputError(f"{out} already exists. Name a new or an empty folder.") from None
        return {"format_version": FORMAT_VERSION, "request": request, "files": []}
    if state["format_version"] > FORMAT_VERSION:
        raise InputError(f"{out} was written by a newer sumsift. Upgrade sumsift.")
    changed = [key for key in request if request[key] != state["request"].get(key)]
    if changed and (out / EXPERIMENT).exists():
        raise InputError(
            f"{out} was trained with other settings ({', '.join(changed)}). Name another folder, "
            f"or delete {out / EXPERIMENT} to start again in this one."
        )
    return state | {"request": request}


def _replace_files(out: Path, state: dict[str, Any]) -> None:
    """Put the draft's files in place of the last export's, and leave the user's own."""
    names = sorted(file.name for file in (out / _DRAFT).iterdir())
    for old in (path for path in out.iterdir() if path.name in (*state["files"], *names)):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    write_atomically(out / _STATE, json.dumps(state | {"files": names}, indent=2))
    # Last, the file without which `summarize` takes the folder for no model.
    for name in sorted(names, key=lambda name: name == DECODING):
        (out / _DRAFT / name).replace(out / name)
    (out / _DRAFT).rmdir()


def _corpora(data: Data, out: Path) -> dict[str, Any]:
    """The corpora as an experiment file in `out` names them."""

    def written(corpora: Sequence[Corpus]) -> Any:
        entries = []
        for corpus in corpora:
            path = corpus.path
            if "://" not in path and not path.startswith(PREFIX) and not Path(path).is_absolute():
                file = expand_user(path).absolute()  # a link keeps its name, which tells the format
                path = os.path.relpath(file.parent.resolve() / file.name, out.resolve())
            fields = corpus.model_dump(mode="json", exclude_defaults=True) | {"path": path}
            entries.append(fields if len(fields) > 1 else path)
        return entries[0] if len(entries) == 1 else entries

    by_split = {split: written(own) for split, own in data.target if own}
    others = {"pool": data.pool, "unlabelled": data.unlabelled}
    return {"target": by_split.get("whole", by_split)} | {
        role: written(corpora) for role, corpora in others.items() if corpora
    }


def _pretrained(name: str) -> str:
    """A folder by its whole path, since the experiment file lies elsewhere."""
    return str(path.resolve()) if (path := expand_user(name)).is_dir() else name


def _name(out: Path) -> str:
    return regex.sub(r"^\W+|[^\w .+-]", "", out.resolve().name)[:80] or "model"


def _as_yaml(sections: dict[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = None, 100
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump({name: section for name, section in sections.items() if section}, text)
    return text.getvalue()
