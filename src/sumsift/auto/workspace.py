"""What `train` keeps in the home for one output: its experiment, and the request that it answers.

Both name the user's files, so neither lies in the folder that is passed on.
"""

import io
import json
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import regex
from pydantic import BaseModel
from ruamel.yaml import YAML

from sumsift.auto.contest import Standing
from sumsift.auto.recipe import EXTRACT, TEACHER, Style
from sumsift.core.errors import InputError
from sumsift.core.files import digest_of_file, digest_of_value, expand_user, write_atomically
from sumsift.core.folders import check_empty, finish_move, move_files
from sumsift.corpus.generated import PREFIX
from sumsift.corpus.source import Corpus
from sumsift.experiment.data import Data
from sumsift.experiment.load import load_experiment
from sumsift.models.manifest import CARD
from sumsift.storage.locations import FAILURES, results_folder

FORMAT_VERSION = 2
_EXPERIMENT, _STATE, _CORRECTIONS = "experiment.yaml", "sumsift_train.json", "corrections.jsonl"
_FEWEST_SOURCE_TOKENS = 256
_HEADER = """\
# Written by `sumsift train`. To change the recipe, edit this file and give the same command again:
# only what the change affects is built again. `sumsift run` takes this file too.
"""

log = logging.getLogger(__name__)


class WorkspaceState(BaseModel):
    """What `train` was asked for, and what it has written."""

    format_version: int = FORMAT_VERSION
    request: dict[str, Any]
    is_reduced: bool = False  # whether a model could not be had for the recipe
    style: Style = "auto"  # as the experiment has it
    target: str | None = None  # digests: of the pairs that the recipe was made for,
    corrections: str | None = None  # of those that came with them,
    experiment: str | None = None  # and of the files as they were written
    card: str | None = None
    files: list[str] = []  # of the model, in the output
    standing: Standing | None = None  # of that model


@dataclass
class Workspace:
    out: Path
    folder: Path
    state: WorkspaceState

    @classmethod
    def open(cls, out: Path, home: Path, data: Data, flags: dict[str, Any]) -> Self:
        """That of an earlier call, if it asked for the same, or else a new one."""
        folder = results_folder(home.resolve(), _name(out, home))
        new = cls(out, folder, WorkspaceState(request={"data": _corpora(data, folder), **flags}))
        if (out / _STATE).exists():
            new._migrate({"data": _corpora(data, out), **flags})
        earlier = _read_state(folder / _STATE) or new.state
        finish_move(out, earlier.files)
        has_model = any((out / name).exists() for name in earlier.files)
        if not has_model:
            check_empty(out)
        if not (changed := _differences(new.state.request, earlier.request)):
            return cls(out, folder, earlier)
        if new.file.exists() and (has_model or digest_of_file(new.file) != earlier.experiment):
            raise _other_settings(out, changed, new.file)
        new.file.unlink(missing_ok=True)
        if "data" in changed and not has_model and new.corrections.exists():
            aside = folder / f"corrections-{digest_of_file(new.corrections)[:8]}.jsonl"
            new.corrections.replace(aside)
            log.warning("The corrections of an earlier model here are set aside, as %s.", aside)
        new.state = earlier.model_copy(update={"request": new.state.request})
        return new

    @property
    def file(self) -> Path:
        return self.folder / _EXPERIMENT

    @property
    def corrections(self) -> Path:
        return self.folder / _CORRECTIONS

    def has_recipe_for(self, target: str) -> bool:
        """Whether its experiment serves the pairs with this digest."""
        if not self.file.exists():
            return False
        if self.state.target is None:  # format 1 did not record it
            self.state.target = target
            self._save()
        if self.state.target == target:
            has_the_same_corrections = self.state.corrections == self._corrections_digest()
            return self.is_edited or (has_the_same_corrections and not self.state.is_reduced)
        if self.is_edited:
            raise InputError(
                f"your pairs have changed, so they need a new recipe, but you may have edited "
                f"{self.file}. Move that file away, and give the command again."
            )
        return False

    @property
    def is_edited(self) -> bool:
        return digest_of_file(self.file) != self.state.experiment

    @property
    def holder(self) -> Standing | None:
        """How the model in the output did, if it is still there."""
        is_there = self.state.files and all((self.out / it).exists() for it in self.state.files)
        return self.state.standing if is_there else None

    def write_experiment(
        self, split: dict[str, Any], sections: dict[str, Any], target: str, is_reduced: bool = False
    ) -> None:
        corrections = {"corrections": _CORRECTIONS} if self.corrections.exists() else {}
        data = self.state.request["data"] | corrections | {"split": split}
        own = {"name": self.folder.name, "data": data}
        self.file.unlink(missing_ok=True)  # so that a kill cannot leave it with the new state
        self.state.target, self.state.style = target, "auto"
        self.state.is_reduced, self.state.corrections = is_reduced, self._corrections_digest()
        write_atomically(draft := self.file.with_suffix(".new"), _as_yaml(own | sections))
        self.state.experiment = digest_of_file(draft)
        self._save()
        draft.replace(self.file)

    def set_style(self, style: Style) -> None:
        """Have the experiment choose among the systems of this style, and keep the user's edits."""
        if style == self.state.style:
            return
        with self._editing() as sections:
            evaluation = sections.setdefault("evaluation", {})
            evaluation.pop("choose_from", None)
            if style != "auto":
                trained = (name for name in sections["systems"] if name != TEACHER)
                own = [name for name in trained if (name == EXTRACT) == (style == "extract")]
                if not own:
                    raise InputError(
                        f"{self.file} has no system for --style {style}. Delete it to start again."
                    )
                evaluation["choose_from"] = own
            self.state.style = style

    def name_corrections(self) -> None:
        """Have an experiment that the user has edited read the corrections, if there are any."""
        if self.state.corrections == (digest := self._corrections_digest()):
            return
        with self._editing() as sections:
            named = sections["data"].pop("corrections", None) or []
            named = named if isinstance(named, list) else [named]
            others = [corpus for corpus in named if corpus != _CORRECTIONS]
            if every := others + [_CORRECTIONS] * bool(digest):
                sections["data"]["corrections"] = every
            self.state.corrections = digest

    def deliver(self, draft: Path, standing: Standing | None = None) -> None:
        """Put the draft's files in place of the last model's, and leave the user's own."""
        card, old, new = self.out / CARD, self.state.files, digest_of_file(draft / CARD)
        if card.exists() and digest_of_file(card) not in (self.state.card, new):
            if new == self.state.card:  # the user's edits are about this very model
                (draft / CARD).write_bytes(card.read_bytes())
            else:
                kept = shutil.copy(card, self.folder / f"README-{digest_of_file(card)[:8]}.md")
                log.warning("The model has a new card. The one that it had is kept as %s.", kept)
        names = sorted(path.name for path in draft.iterdir())
        self.state.files = sorted({*old, *names})  # both, in case this is cut short
        self._save()
        move_files(draft, self.out, old)
        self.state.files, self.state.card, self.state.standing = names, new, standing
        self._save()

    def _corrections_digest(self) -> str | None:
        return digest_of_file(self.corrections) if self.corrections.exists() else None

    @contextmanager
    def _editing(self) -> Iterator[Any]:
        """The experiment's sections, which are written back with the user's comments."""
        yaml, text, was_edited = YAML(), io.StringIO(), self.is_edited
        yield (sections := yaml.load(self.file))
        yaml.dump(sections, text)
        write_atomically(self.file, text.getvalue())
        if not was_edited:
            self.state.experiment = digest_of_file(self.file)
        self._save()

    def _save(self) -> None:
        write_atomically(self.folder / _STATE, self.state.model_dump_json(indent=2))

    def _migrate(self, request: dict[str, Any]) -> None:
        """Take the experiment and the state of format 1 out of the output."""
        old, file = _read_state(self.out / _STATE), self.out / _EXPERIMENT
        if not old:
            return
        if file.exists():
            if changed := _differences(request, old.request):
                raise _other_settings(self.out, changed, file)
            sections = YAML(typ="safe", pure=True).load(file)
            data = _corpora(load_experiment(file.resolve()).data, self.folder)
            sections |= {"name": self.folder.name, "data": sections["data"] | data}
            _update_recipe(sections)
            write_atomically(self.file, _as_yaml(sections))
        self.state.files = old.files
        self._save()
        if (self.out / FAILURES).exists():
            shutil.move(self.out / FAILURES, self.folder / FAILURES)
        file.unlink(missing_ok=True)
        (self.out / _STATE).unlink()


def _update_recipe(sections: dict[str, Any]) -> None:
    """Write out what a recipe of format 1 meant, and drop the limits that it took from a sample."""
    evaluation = sections["evaluation"] = sections.get("evaluation") or {}
    kinds, ends = ("student", "adapted", "plain"), ("_faithful", "_reranked", "")
    names = (kind + end for kind in kinds for end in ends)
    evaluation["prefer"] = [name for name in names if name in sections["systems"]]
    for system in sections["systems"].values():
        if isinstance(system.get("rerank"), dict):
            system["rerank"].setdefault("metric", None)
    model = sections["models"].get("model", {})
    if model.pop("summary_tokens", None):
        log.info("The recipe's limit on a summary's length is replaced by the default.")
    if isinstance(limit := model.get("source_tokens"), int) and limit < _FEWEST_SOURCE_TOKENS:
        log.info("The recipe's limit of %d tokens of a document is replaced by the default.", limit)
        del model["source_tokens"]


def _read_state(file: Path) -> WorkspaceState | None:
    try:
        fields = json.loads(file.read_bytes())
        if fields["format_version"] <= FORMAT_VERSION:
            return WorkspaceState.model_validate(fields)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    raise InputError(f"{file} was written by a newer sumsift. Upgrade sumsift.")


def _differences(request: dict[str, Any], earlier: dict[str, Any]) -> list[str]:
    return [key for key in request if request[key] != earlier.get(key)]


def _other_settings(out: Path, changed: list[str], file: Path) -> InputError:
    return InputError(
        f"{out} was trained with other settings ({', '.join(changed)}). Name another folder, "
        f"or delete {file} to start again in this one."
    )


def _name(out: Path, home: Path) -> str:
    """The experiment's name: the end of the output's path, and a digest of all of it.

    The path is taken from the home, so a project that moves with its home keeps its names.
    """
    parts = Path(os.path.relpath(out.resolve(), home.resolve().parent)).parts
    last = [part for part in parts if part != ".."][-2:] or [out.resolve().name]
    readable = regex.sub(r"^\W+|[^\w .+-]", "", "-".join(last)[-70:]) or "model"
    return f"{readable}-{digest_of_value(parts)[:6]}"


def _corpora(data: Data, folder: Path) -> dict[str, Any]:
    """The corpora as an experiment file in `folder` names them."""

    def written(corpora: Sequence[Corpus]) -> Any:
        entries = []
        for corpus in corpora:
            path = corpus.path
            if "://" not in path and not path.startswith(PREFIX) and not Path(path).is_absolute():
                file = expand_user(path).absolute()  # a link keeps its name, which tells the format
                path = os.path.relpath(file.parent.resolve() / file.name, folder.resolve())
            fields = corpus.model_dump(mode="json", exclude_defaults=True) | {"path": path}
            entries.append(fields if len(fields) > 1 else path)
        return entries[0] if len(entries) == 1 else entries

    by_split = {split: written(own) for split, own in data.target if own}
    others = {"pool": data.pool, "unlabelled": data.unlabelled}
    return {"target": by_split.get("whole", by_split)} | {
        role: written(corpora) for role, corpora in others.items() if corpora
    }


def _as_yaml(sections: dict[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = None, 100
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump({name: section for name, section in sections.items() if section}, text)
    return _HEADER + text.getvalue()
