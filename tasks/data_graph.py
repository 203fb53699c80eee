"""The stages from files to selections, which experiments and `sumsift select` share."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from sumsift.core.errors import InputError, suggest
from sumsift.core.files import digest_of_value
from sumsift.corpus import generated
from sumsift.corpus.discovery.parts import Part, list_parts, with_checked_splits
from sumsift.corpus.joining import file_groups
from sumsift.corpus.names import SPLITS
from sumsift.corpus.source import Corpus
from sumsift.experiment.data import Data
from sumsift.selection.guards import Guards
from sumsift.selection.scorer import Scorer
from sumsift.selection.take import Selection
from sumsift.tasks.actions.data import Correct, Ingest, Join, Split, Synthesise
from sumsift.tasks.actions.guards import CleanPool, Leaks, Overlap
from sumsift.tasks.actions.selection import (
    Distribution,
    Prepare,
    PrepareOptions,
    Rank,
    Select,
    Tokenise,
)
from sumsift.tasks.stage import Stages

UNLABELLED, CORRECTIONS = "unlabelled", "corrections"

Listing = list[list[Part]]  # the parts of each corpus, in the order of `Data.corpora`

log = logging.getLogger(__name__)


class DataGraph:
    """Adds stages to `stages` as they are asked for. Each method gives the names of stages."""

    def __init__(
        self,
        data: Data,
        guards: Guards,
        stages: Stages,
        listing: Listing | None = None,
        *,
        hold_out: bool = True,
        evaluated: str | None = None,
    ) -> None:
        """With the `listing` of an earlier run, it gives that run's stages and opens no file."""
        self._stages, self._guards, self._evaluated = stages, guards, evaluated
        self._shares = data.split if hold_out else None
        self._places: dict[str, str] = {}  # each file read so far → its role, such as "pool"
        self._sizes: dict[str, int] = {}  # of the files that have one, by the name of their stage
        self.listing = listing or _listing(data)
        listed = iter(self.listing)
        self.given_as = {
            name: split
            for corpus, split in data.target.corpora()
            for name in self._ingest(corpus, next(listed), "target")
        }
        self.target = list(self.given_as)
        self.pool = [name for it in data.pool for name in self._ingest(it, next(listed), "pool")]
        if data.pool and not self.pool:
            raise InputError("the pool holds only the target's own files. Give it other corpora.")
        # A column of summaries would make the rows that lack one count as broken.
        documents = (corpus.model_copy(update={"summary": ""}) for corpus in data.unlabelled)
        self.unlabelled = [
            name for it in documents for name in self._ingest(it, next(listed), UNLABELLED)
        ]
        if data.unlabelled and not self.unlabelled:
            raise InputError("data.unlabelled holds only files of the target or the pool.")
        self.corrections = [
            name for it in data.corrections for name in self._ingest(it, next(listed), CORRECTIONS)
        ]
        if data.corrections and not self.corrections:
            raise InputError("data.corrections holds only files of the target or the pool.")

    def split(self, split: str) -> str:
        """The rows of a split. Those to train on have the corrections among them."""
        rows = self._drawn(split)
        if split != "train" or not self.corrections:
            return rows
        held_out = [self._drawn("validation"), self._drawn("test")]
        inputs = {"rows": [rows], "corrections": self.corrections, "held_out": held_out}
        return self._stages.add("correct/train", Correct(), **inputs)

    def _drawn(self, split: str) -> str:
        action = Split(
            split=split,
            given_as=tuple(self.given_as.values()),
            shares=self._shares,
            is_evaluated=split == self._evaluated,
        )
        return self._stages.add(f"split/{split}", action, target=self.target)

    def target_tokens(self, split: str = "train") -> str:
        return self._stages.add(f"tokenise/target/{split}", Tokenise(), rows=self.split(split))

    def pool_tokens(self) -> list[str]:
        return self._tokens(self._joined_pool)

    def overlap(self) -> list[str]:
        """Like `leaks`, it is one stage, or none if the guard is off."""
        if not self._guards.overlap:
            return []
        inputs = {role: it for split in SPLITS for role, it in self._splits(split, split).items()}
        return [self._stages.add("guard/overlap", Overlap(), **inputs)]

    def leaks(self) -> list[str]:
        if not (self._guards.leaks and self.pool):
            return []
        held_out = self._splits("held_out", "validation", "test")
        return [self._stages.add("guard/leaks", Leaks(), **held_out, **self._pool())]

    def whole_pool(self) -> list[str]:
        if leaks := self.leaks():
            return [
                self._stages.add("guard/pool", CleanPool(), pool=self._joined_pool, leaks=leaks)
            ]
        return self.pool

    def unlabelled_leaks(self) -> list[str]:
        if not self._guards.leaks:
            return []
        held_out = self._splits("held_out", "validation", "test")
        documents = {"pool": self.unlabelled, "pool_tokens": self._tokens(self.unlabelled)}
        return [self._stages.add(f"guard/{UNLABELLED}/leaks", Leaks(), **held_out, **documents)]

    def documents_to_label(self) -> str:
        """The unlabelled documents in one stage, without copies of held-out ones."""
        inputs = {"pool": self.unlabelled, "leaks": self.unlabelled_leaks()}
        return self._stages.add(f"guard/{UNLABELLED}/rows", CleanPool(), **inputs)

    def select(self, name: str, selection: Selection, seed: int, n: int) -> str:
        add, scorer = self._stages.add, selection.scorer
        corpora = self._splits("target", "train") | self._pool()
        guard = {"leaks": self.leaks()} if self.leaks() else {}
        counts = (
            {"distribution": add("distribution", Distribution(), **corpora)}
            if scorer.counts_words
            else {}
        )
        of_seed = f"/seed-{seed}" if scorer.seeded else ""
        # Selections share a ranking, so it is named for the scorer and any settings of its own.
        settings = scorer.model_dump(mode="json", exclude_defaults=True)
        variant = f"-{digest_of_value(settings)[:6]}" if len(settings) > 1 else ""
        prepared = self._prepared(f"prepare/{scorer.kind}{variant}", scorer)
        ranking = add(
            f"rank/{scorer.kind}{variant}{of_seed}",
            Rank(scorer=scorer, seed=seed if scorer.seeded else 0),
            **counts,
            **corpora,
            **guard,
            **prepared,
        )
        distinct = self._guards.duplicates
        return add(
            f"select/{name}{f'/n-{n}' if selection.is_swept else ''}{of_seed}",
            Select(n=n, take=selection.take, match=selection.match, distinct=distinct),
            ranking=ranking,
            **corpora,
        )

    def _prepared(self, prefix: str, scorer: Scorer) -> dict[str, list[str]]:
        """The scorer's own stage for each file, if it has one."""
        if type(scorer).prepare is Scorer.prepare:
            return {}
        options = {}
        if type(scorer).prepare_options is not Scorer.prepare_options:
            corpora = self._splits("target", "train") | self._pool()
            action = PrepareOptions(scorer=scorer)
            options["options"] = [self._stages.add(f"{prefix}/options", action, **corpora)]
        defaults = {name: type(scorer).model_fields[name].default for name in scorer.fit_only}
        prepare = Prepare(scorer=scorer.model_copy(update=defaults))

        def add(rows: str, tokens: str) -> str:
            name = tokens.replace("tokenise", prefix, 1)
            return self._stages.add(name, prepare, rows=rows, rows_tokens=tokens, **options)

        return {
            **options,
            "target_prepared": [add(self.split("train"), self.target_tokens())],
            "pool_prepared": list(map(add, self._joined_pool, self.pool_tokens())),
        }

    def _splits(self, role: str, *splits: str) -> dict[str, list[str]]:
        rows, tokens = map(self.split, splits), map(self.target_tokens, splits)
        return {role: list(rows), f"{role}_tokens": list(tokens)}

    def _tokens(self, files: Sequence[str]) -> list[str]:
        return [
            self._stages.add(f"tokenise/{name.removeprefix('ingest/')}", Tokenise(), rows=name)
            for name in files
        ]

    @cached_property
    def _joined_pool(self) -> list[str]:
        return [
            self._stages.add(f"join/{files[0].removeprefix('ingest/')}", Join(), files=files)
            if files[1:]
            else files[0]
            for files in file_groups(self.pool, self._sizes)
        ]

    def _pool(self) -> dict[str, list[str]]:
        return {"pool": self._joined_pool, "pool_tokens": self.pool_tokens()}

    def _ingest(self, corpus: Corpus, parts: Sequence[Part], role: str) -> Iterator[str]:
        if corpus.path.startswith(generated.PREFIX):
            if corpus.path not in generated.NAMES:
                raise InputError(
                    f"unknown '{corpus.path}'. {suggest(corpus.path, generated.NAMES)}"
                )
            yield self._stages.add(
                self._free_name(role, "generated"), Synthesise(corpus=corpus.path)
            )
            return
        for part in parts:
            if part.split not in (None, *SPLITS):
                log.warning("%s is left out of the target.", part.location)
                continue
            place = part.location if "://" in part.location else str(Path(part.location).resolve())
            if self._places.get(place) == role:
                raise InputError(f"{part.location} is in the {role} twice. Name it once.")
            # The target may lie in the pool's folder, but its test rows must not be trained on.
            if self._places.setdefault(place, role) == role:
                group_by = self._shares.group_by if self._shares and role == "target" else None
                action = Ingest(
                    part=part,
                    reading=corpus.options,
                    group_by=group_by,
                    needs_summaries=role != UNLABELLED,
                )
                name = self._stages.add(self._free_name(role, part.name), action)
                if part.size is not None:
                    self._sizes[name] = part.size
                yield name

    def _free_name(self, role: str, part: str) -> str:
        name = f"ingest/{role}/{part}"
        while name in self._stages:
            name += "~"
        return name


def _listing(data: Data) -> Listing:
    listing = [
        [] if corpus.path.startswith(generated.PREFIX) else list_parts(corpus.path)
        for corpus in data.corpora()
    ]
    whole = [part for parts in listing[: len(data.target.whole)] for part in parts]
    # The name of a target's only file splits nothing, so it needs no check.
    checked = iter(with_checked_splits(whole) if whole[1:] else whole)
    for number, _ in enumerate(data.target.whole):
        listing[number] = [next(checked) for _ in listing[number]]
    return listing
