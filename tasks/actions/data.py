"""From the user's files to the target's splits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from pydantic import Field

from sumsift.core.errors import InputError
from sumsift.corpus.discovery.parts import Part
from sumsift.corpus.generated import generate
from sumsift.corpus.ingest import column_names, count_input_rows, ingest_part, peek
from sumsift.corpus.joining import join_shards
from sumsift.corpus.names import SPLITS
from sumsift.corpus.schema import SCHEMA, ReadOptions
from sumsift.corpus.shards import count_rows, read_column, read_records, shards_in, write_shards
from sumsift.corpus.splits import (
    Shares,
    WholeGroups,
    assign_splits,
    group_column,
    groups_of,
    sample,
    split_keys,
)
from sumsift.selection.guards import near_copies
from sumsift.selection.shard import Shard
from sumsift.selection.tokens import tokenise
from sumsift.storage.manifest import Stats
from sumsift.tasks.stage import Action, Job, Placement

CORRECTED = "(corrections)"  # their source, which is not that of any file

_FEW_COPIES, _TEMPLATE_SHARE = 10, 0.15


class Ingest(Action):
    version: ClassVar[int] = 4
    version_note: ClassVar[str] = "HTML is read as its text, and a list of sentences is refused"
    essential: ClassVar[bool] = True

    part: Part
    reading: ReadOptions
    group_by: str | None = Field(default=None, exclude=True)  # a column that it must have
    needs_summaries: bool = Field(default=True, exclude=True)

    @property
    def placement(self) -> Placement:
        return "dask"

    def files(self) -> list[Path]:
        return self.part.files()

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"part": self.part.identity()}

    def check(self, built: Stats | None) -> None:
        if built:
            has_summaries = built["has_summaries"] or not built["rows"]
        else:
            has_summaries = "summary" in peek(self.part, self.reading)
        if self.needs_summaries and not has_summaries:
            raise InputError(
                f"{self.part.location} has no summaries, and an experiment needs pairs. If they "
                "are in a column of an unusual name, give {path: …, summary: COLUMN}. Documents "
                "without summaries go under data.unlabelled."
            )
        if self.group_by and not built:  # a file that is already read is not fetched for this
            names = {*SCHEMA.names, *column_names(self.part, self.reading)}
            group_column(sorted(names), self.group_by)

    def count_rows(self, enough: int) -> int:
        return count_input_rows(self.part, self.reading, enough)

    def run(self, job: Job) -> Stats:
        return asdict(ingest_part(self.part, self.reading, job.out))


class Join(Action):
    @property
    def placement(self) -> Placement:
        return "dask"

    def run(self, job: Job) -> Stats:
        return {"rows": join_shards(job.shards("files"), job.out)}


class Synthesise(Action):
    corpus: str

    def run(self, job: Job) -> Stats:
        return {"rows": write_shards([generate(self.corpus)], job.out)}


class Split(Action):
    """One split of the target. Each is a stage of its own, so a new test row retrains nothing."""

    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "near copies are drawn into one split"
    essential: ClassVar[bool] = True

    split: str
    given_as: tuple[str | None, ...]  # for each input, the split that the experiment names it for
    shares: Shares | None  # None takes a target without splits whole, as training rows
    is_evaluated: bool = False  # then it needs rows, even if none are drawn for it

    def run(self, job: Job) -> Stats:
        labels = self._labels(job.inputs["target"])
        if unknown := sorted(labels - {None, *SPLITS}, key=str):
            raise InputError(
                f"the target has rows of the split '{unknown[0]}'. Call its splits "
                f"{', '.join(SPLITS)}, or ignore the column with split: '' or --split-column ''."
            )
        # One label on every row, such as that of a file called test.csv, splits nothing.
        given = {label for label in labels if label} if len(labels) > 1 else set()
        dropped: Counter[str] = Counter()
        group_by = self.shares.group_by if self.shares else None
        whole_groups = WholeGroups(group_by or "")

        is_drawn = self.shares and (None in labels or given != set(SPLITS))
        keys = DrawingKeys(job.shards("target") if is_drawn else [], group_by)

        def wanted() -> Iterator[pl.DataFrame]:
            for shard, given_as in self._shards(job.inputs["target"]):
                rows = read_records(shard)
                if given_as or not given:
                    rows = rows.with_columns(split=pl.lit(given_as if given else None, pl.String))
                splits = rows["split"].fill_null("train")
                groups = _groups(shard, group_by) if group_by else None
                if self.shares:
                    splits = assign_splits(rows, given, self.shares, keys.of(shard))
                if groups is not None:
                    whole_groups.check(groups, splits)
                if self.split == "train" and splits.has_nulls():
                    dropped["in no split's share"] += splits.null_count()
                yield rows.with_columns(split=splits).filter(split=self.split).rechunk()

        rows = write_shards(wanted(), job.out)
        has_share = getattr(self.shares, self.split, None)
        if not rows and (self.split == "train" or self.is_evaluated or has_share):
            raise InputError(
                f"the target has no usable row for its {self.split} split. Give it more "
                f"{'groups' if group_by else 'pairs'}, label some of them so, or raise that share "
                "under data.split."
            )
        return {"rows": rows, "dropped": dict(dropped)}

    def _shards(self, target: Sequence[Path]) -> Iterator[tuple[Path, str | None]]:
        for folder, given_as in zip(target, self.given_as, strict=True):
            yield from ((shard, given_as) for shard in shards_in([folder]))

    def _labels(self, target: Sequence[Path]) -> set[str | None]:
        return {
            label
            for shard, given_as in self._shards(target)
            for label in ([given_as] if given_as else read_column(shard, "split").unique())
        }


class Correct(Action):
    """The rows with the corrections, each in place of any earlier pair of its document.

    A correction of a held-out document, or of a near copy, would flatter the scores.
    """

    essential: ClassVar[bool] = True

    def run(self, job: Job) -> Stats:
        shards = job.shards("corrections")
        held_out = [shard for shard in job.shards("held_out") if count_rows([shard])]
        keys = DrawingKeys([*held_out, *shards], None)
        closed = [key for shard in held_out for key in keys.of(shard)]
        is_closed = pl.concat(map(keys.of, shards)).is_in(closed)
        new = read_records(*shards).remove(is_closed)
        new = new.filter(split_keys(new).is_last_distinct())
        new = new.with_columns(source=pl.lit(CORRECTED), split=pl.lit("train"))
        replaced = split_keys(new).to_list()
        given = map(read_records, job.shards("rows"))
        old = (rows.remove(split_keys(rows).is_in(replaced)) for rows in given)
        rows = write_shards((it.rechunk() for it in chain([new], old)), job.out)
        return {"rows": rows, "corrections": new.height, "held_out": int(is_closed.sum())}


class DrawingKeys:
    """What the rows' splits are drawn by. Near copies share a key, as the rows of a group do."""

    def __init__(self, shards: Sequence[Path], group_by: str | None) -> None:
        self._group_by = group_by
        self._shared = self._of_near_copies(shards) if shards else {}

    def of(self, shard: Path) -> pl.Series:
        return self._own(shard).replace(self._shared)

    def _own(self, shard: Path) -> pl.Series:
        groups = _groups(shard, self._group_by) if self._group_by else None
        return split_keys(read_column(shard, "document").to_frame("document"), groups)

    def _of_near_copies(self, shards: Sequence[Path]) -> dict[str, str]:
        """Each key with the first, by the alphabet, of those that it is joined to."""
        with TemporaryDirectory() as scratch:
            tokenised = [Shard(text, Path(scratch, str(n))) for n, text in enumerate(shards)]
            for shard in tokenised:
                shard.tokens.mkdir()
                tokenise(shard)
            pairs = near_copies(tokenised)
        if not len(pairs):
            return {}
        from scipy.cluster.hierarchy import DisjointSet  # slow to import

        rows = np.unique(pairs)
        keys = dict(zip(rows, pl.concat(map(self._own, shards)).gather(rows), strict=True))
        joined = DisjointSet(keys.values())
        for one, other in pairs:
            joined.merge(keys[one], keys[other])
        # So many that share a text are a template. Together, they could leave a split empty.
        most = max(_FEW_COPIES, _TEMPLATE_SHARE * count_rows(shards))
        copies = (own for own in joined.subsets() if len(own) <= most)
        return {key: first for own in copies for first in [min(own)] for key in own}


def _groups(shard: Path, wanted: str) -> pl.Series:
    return groups_of(read_column(shard, group_column(pq.read_schema(shard).names, wanted)))


class Sample(Action):
    """The rows of a split that are evaluated, if `evaluation.limit` is set."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "the sample does not depend on files' names"

    limit: int

    def run(self, job: Job) -> Stats:
        # A shard's own sample holds all that it can add to the sample of the whole.
        candidates = pl.concat(
            sample(read_records(path), self.limit) for path in job.shards("rows")
        )
        return {"rows": write_shards([sample(candidates, self.limit).rechunk()], job.out)}
