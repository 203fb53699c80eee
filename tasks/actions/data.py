"""From the user's files to the target's splits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
import pyarrow.parquet as pq
from pydantic import Field

from sumsift.corpus.discovery.parts import Part
from sumsift.corpus.discovery.remote import is_remote
from sumsift.corpus.generated import generate
from sumsift.corpus.ingest import column_names, count_input_rows, has_no_lists, ingest_part, peek
from sumsift.corpus.names import SPLITS
from sumsift.corpus.schema import SCHEMA, ReadOptions
from sumsift.corpus.shards import read_column, read_records, shards_in, write_shards
from sumsift.corpus.splits import (
    Shares,
    WholeGroups,
    assign_splits,
    group_column,
    groups_of,
    sample,
)
from sumsift.errors import InputError
from sumsift.storage.manifest import Stats
from sumsift.tasks.stage import Action, Job, Placement


class Ingest(Action):
    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "lists in cells, turns and chats are read as such"
    earlier_version: ClassVar[int | None] = 2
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

    def accepts_earlier(self, stats: Stats, inputs: Sequence[Path]) -> bool:
        part, columns = self.part, stats["columns"]
        if part.format in ("lines", "texts", "stories"):
            return True
        # To look into a remote file would download it at every plan, so it is read once more.
        if is_remote(part.location) or (part.format == "xlsx" and "split" in columns):
            return False
        try:
            is_same = peek(part, self.reading) == columns
            return is_same and has_no_lists(part, self.reading, columns.values())
        except InputError:  # the build will report it
            return False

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


class Synthesise(Action):
    corpus: str

    def run(self, job: Job) -> Stats:
        return {"rows": write_shards([generate(self.corpus)], job.out)}


class Split(Action):
    """One split of the target. Each is a stage of its own, so a new test row retrains nothing."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "rows without a split no longer join a held-out one that is given"
    earlier_version: ClassVar[int | None] = 1
    essential: ClassVar[bool] = True

    split: str
    given_as: tuple[str | None, ...]  # for each input, the split that the experiment names it for
    shares: Shares | None  # None takes a target without splits whole, as training rows

    def accepts_earlier(self, stats: Stats, inputs: Sequence[Path]) -> bool:
        labels = self._labels(inputs)
        return not self.shares or None not in labels or labels <= {None, "train"}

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

        def wanted() -> Iterator[pl.DataFrame]:
            for shard, given_as in self._shards(job.inputs["target"]):
                rows = read_records(shard)
                if given_as or not given:
                    rows = rows.with_columns(split=pl.lit(given_as if given else None, pl.String))
                splits = rows["split"].fill_null("train")
                groups = _groups(shard, group_by) if group_by else None
                if self.shares:
                    splits = assign_splits(rows, given, self.shares, groups)
                if groups is not None:
                    whole_groups.check(groups, splits)
                if self.split == "train" and splits.has_nulls():
                    dropped["in no split's share"] += splits.null_count()
                yield rows.with_columns(split=splits).filter(split=self.split).rechunk()

        rows = write_shards(wanted(), job.out)
        if not rows and (self.shares or self.split == "train"):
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


def _groups(shard: Path, wanted: str) -> pl.Series:
    return groups_of(read_column(shard, group_column(pq.read_schema(shard).names, wanted)))


class Sample(Action):
    """The rows of a split that are evaluated, if `evaluation.limit` is set."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "the sample does not depend on files' names"
    earlier_version: ClassVar[int | None] = 1  # that sample is as fair, and results rest on it

    limit: int

    def run(self, job: Job) -> Stats:
        # A shard's own sample holds all that it can add to the sample of the whole.
        candidates = pl.concat(
            sample(read_records(path), self.limit) for path in job.shards("rows")
        )
        return {"rows": write_shards([sample(candidates, self.limit).rechunk()], job.out)}
