"""Read a part of a corpus into records: cleaned and streamed to shards, or whole as a table."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sumsift.core import progress
from sumsift.core.errors import InputError
from sumsift.core.files import expand_user
from sumsift.corpus.columns import choose_columns
from sumsift.corpus.discovery.files import known_format
from sumsift.corpus.discovery.layouts import is_plain_text
from sumsift.corpus.discovery.parts import Part, list_parts
from sumsift.corpus.fields import AmbiguousListError, Fields, has_text, no_references
from sumsift.corpus.names import SPLIT_SPELLINGS
from sumsift.corpus.readers import columnar, local_files, read_frames
from sumsift.corpus.readers.base import BATCH_ROWS, TEXTS, IrregularError
from sumsift.corpus.readers.plain import read_line_files
from sumsift.corpus.schema import SCHEMA, PredictionReadOptions, ReadOptions
from sumsift.corpus.shards import stacked, write_shards
from sumsift.corpus.source import Corpus

_ROLES = ("document", "summary", "id", "split", "source", "references")
_TABLE_ROLES = ("prediction", "document", "summary", "id", "references")
_ORDER = ("id", "document", "summary", "references", "prediction")
NO_DOCUMENT = "no letter or digit in the document"
NO_SUMMARY = "no summary"
REPEAT = "exact repeat of an earlier row"
Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Ingested:
    rows: int
    dropped: dict[str, int]  # reason -> rows
    columns: dict[str, str]  # role -> the file's column
    has_summaries: bool


def peek(part: Part, options: ReadOptions) -> dict[str, str]:
    """Role -> the column taken for it, from the start of the part."""
    return _fields(next(read_frames(part, options, BATCH_ROWS)), part, options).columns


def column_names(part: Part, options: ReadOptions) -> list[str]:
    return next(read_frames(part, options, BATCH_ROWS)).columns


def count_input_rows(part: Part, options: ReadOptions, up_to: int) -> int:
    """The rows before any is dropped, or `up_to` if there are more."""
    heights = (frame.height for frame in read_frames(part, options, up_to))
    return min(up_to, _rows_listed(part, options) or sum(heights))


def ingest_part(part: Part, options: ReadOptions, out: Path) -> Ingested:
    """Stream the part into `out/part-00000.parquet`, `part-00001.parquet` and so on."""
    try:
        return _ingest(part, options, out, fast_path=True)
    except IrregularError:
        return _ingest(part, options, out, fast_path=False)


def _ingest(part: Part, options: ReadOptions, out: Path, *, fast_path: bool) -> Ingested:
    frames = read_frames(part, options, fast_path=fast_path)
    start = next(frames)
    fields = _fields(start, part, options)
    # A column of summaries may be empty throughout, which only a pass of its own can show.
    has_summaries = "summary" in fields.columns and (
        _any_summary([start], fields)
        or _any_summary(read_frames(part, options, fast_path=fast_path), fields)
    )
    clean = _Cleaner(part, fields, has_summaries)
    with progress.bar("rows", _rows_listed(part, options)) as advance:
        rows = write_shards(map(clean, _reported(chain([start], frames), advance)), out)
    return Ingested(rows, dict(sorted(clean.dropped.items())), fields.columns, has_summaries)


def _fields(start: pl.DataFrame, part: Part, options: ReadOptions) -> Fields:
    return choose_columns(start, part, options, _ROLES, ["document"])


def _any_summary(frames: Iterable[pl.DataFrame], fields: Fields) -> bool:
    summaries = (fields.summaries(frame)[0] for frame in frames)
    return any(pl.select(has_text(pl.lit(texts)).any()).item() for texts in summaries)


def _rows_listed(part: Part, options: ReadOptions) -> int | None:
    """The number of rows, in the formats that tell it without being read."""
    if part.format == "parquet":
        return columnar.count_parquet_rows(local_files(part)[0])
    if part.format == "texts":
        return len(part.pairs())
    return len(part.files()) if part.format == "stories" else None


def _reported(frames: Iterable[pl.DataFrame], advance: progress.Advance) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield frame
        advance(frame.height)


def read_table(path: str, options: ReadOptions, *, required: Sequence[str]) -> pl.DataFrame:
    """Every non-empty row in file order, with the columns that were recognised named by role.

    `id` is always there, made from the row number (from 1) where the file gives none.
    `references` is there whenever `summary` is. The file's other columns follow.
    """
    if isinstance(options, PredictionReadOptions) and (
        options.references_file or options.documents_file
    ):
        rows = _read_line_files(path, options, required)
    else:
        rows = stacked(_read_part(part, options, required) for part in list_parts(path))
    numbers = pl.int_range(1, pl.len() + 1).cast(pl.String)
    rows = rows.with_columns(id=pl.coalesce("id", numbers) if "id" in rows.columns else numbers)
    return rows.select(*(role for role in _ORDER if role in rows.columns), pl.exclude(_ORDER))


def read_rows_of(source: Corpus, required: Sequence[str]) -> pl.DataFrame:
    """Its table, which must have a row."""
    rows = read_table(source.path, source.options, required=required)
    if rows.is_empty():
        raise InputError(f"{source.path} has no rows. Check the file.")
    return rows


def _read_part(part: Part, options: ReadOptions, required: Sequence[str]) -> pl.DataFrame:
    frame = pl.concat(read_frames(part, options))
    filled = frame.filter(pl.any_horizontal(pl.all().is_not_null())) if frame.width else frame
    try:
        return choose_columns(frame, part, options, _TABLE_ROLES, required).of(filled, _ORDER)
    except AmbiguousListError:
        if "summary" in required:
            raise
        # The summaries are only passed on, so they can stay an extra column.
        return _read_part(part, options.model_copy(update={"summary": ""}), required)


def _read_line_files(
    path: str, options: PredictionReadOptions, required: Sequence[str]
) -> pl.DataFrame:
    """Predictions, references and documents, each with one text on a line of its own file."""
    references = options.references_file
    documents = [options.documents_file] if options.documents_file else []
    if "id" in required:
        raise InputError(f"{path}: plain lines have no ids. Give a table of id and prediction.")
    for role, files, flag in [
        ("summary", references, "references"),
        ("document", documents, "documents"),
    ]:
        if role in required and not files:
            raise InputError(f"these metrics need {flag} too. Give them with --{flag}-file.")
    files_read = [expand_user(file) for file in (path, *references, *documents)]
    for file in files_read:
        if known_format(file) and not is_plain_text(file):
            raise InputError(f"{file} is not plain text with a text on each line, such as .txt.")
    rows = read_line_files(files_read, options.encoding)
    table = {"prediction": pl.Series([row[0] for row in rows], dtype=pl.String)}
    if references:
        every = pl.Series(
            [list(filter(None, row[1 : 1 + len(references)])) for row in rows], dtype=TEXTS
        )
        table |= {"summary": every.list.first(), "references": every.list.slice(1)}
    if documents:
        table["document"] = pl.Series([row[-1] for row in rows], dtype=pl.String)
    return pl.DataFrame(table)


class _Cleaner:
    """Cleans the batches of one part, in order."""

    def __init__(self, part: Part, fields: Fields, has_summaries: bool) -> None:
        self.part = part
        self.fields = fields
        self.has_summaries = has_summaries
        self.dropped: Counter[str] = Counter()
        self._seen = _SeenRows()

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        rows = self._complete(self.fields.of(frame, SCHEMA.names))
        rows = self._keep(rows, pl.col("document").str.contains(r"[\p{L}\p{N}]"), NO_DOCUMENT)
        if self.has_summaries:
            rows = self._keep(rows, has_text(pl.col("summary")), NO_SUMMARY)
        rows = _with_ids(rows)
        return self._keep(rows, self._is_new(rows), REPEAT)

    def _complete(self, rows: pl.DataFrame) -> pl.DataFrame:
        absent = [name for name in SCHEMA.names if name not in rows.columns]
        rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        if not self.has_summaries:
            rows = rows.with_columns(no_references(rows.height), summary=pl.lit(None, pl.String))
        split = pl.col("split").str.strip_chars().str.to_lowercase().replace(SPLIT_SPELLINGS)
        return rows.with_columns(
            pl.col("source").fill_null(self.part.name),
            split.fill_null(pl.lit(self.part.split, pl.String)),
        ).select(*SCHEMA.names, pl.exclude(SCHEMA.names))

    def _keep(self, rows: pl.DataFrame, wanted: pl.Expr | pl.Series, reason: str) -> pl.DataFrame:
        kept = rows.filter(wanted)
        if kept.height < rows.height:
            self.dropped[reason] += rows.height - kept.height
        return kept

    def _is_new(self, rows: pl.DataFrame) -> pl.Series:
        """Whether each row is no repeat. An identity that returns with another text is refused."""
        identities = rows.select("source", "id", "split").hash_rows().to_numpy()
        references = pl.col("references").list.join("\0")
        texts = rows.select("document", "summary", references).hash_rows().to_numpy()
        is_new, first_texts = self._seen.add(identities, texts)
        clashes = first_texts != texts
        if clashes.any():
            raise InputError(
                f"{self.part.location}: the id '{rows['id'][int(clashes.argmax())]}' is given to "
                "rows with different text. Name a column of unique ids with --id-column, or give "
                "--id-column '' to make ids from the content (`id:` beside `path:` in an "
                "experiment)."
            )
        return pl.Series(is_new)


def _with_ids(rows: pl.DataFrame) -> pl.DataFrame:
    missing = rows["id"].is_null()
    if not missing.any():
        return rows
    texts = pl.concat_str(
        "document",
        "summary",
        pl.col("references").list.join("\0"),
        separator="\0",
        ignore_nulls=True,
    )
    # Not Polars' own hash, which changes between versions: splits are drawn from these ids.
    contents = rows.filter(missing).select(texts.cast(pl.Binary)).to_series()
    made = [hashlib.sha256(content).hexdigest()[:16] for content in contents]
    return rows.with_columns(rows["id"].clone().scatter(missing.arg_true(), made))


class _SeenRows:
    """The rows so far, at 16 bytes each, in sorted runs that merge when they are of like size."""

    def __init__(self) -> None:
        self._runs: list[tuple[Hashes, Hashes]] = []  # identities, and the first text of each

    def add(self, identities: Hashes, texts: Hashes) -> tuple[NDArray[np.bool_], Hashes]:
        """Whether each row is the first of its identity, and that first row's text."""
        distinct, first, which = np.unique(identities, return_index=True, return_inverse=True)
        first_texts, unseen = texts[first], np.ones(len(distinct), bool)
        for known, their_texts in self._runs:
            places = np.searchsorted(known, distinct).clip(max=len(known) - 1)
            found = known[places] == distinct
            first_texts[found] = their_texts[places[found]]
            unseen &= ~found
        if unseen.any():
            self._push(distinct[unseen], first_texts[unseen])
        is_new = np.zeros(len(identities), bool)
        is_new[first[unseen]] = True
        return is_new, first_texts[which]

    def _push(self, identities: Hashes, texts: Hashes) -> None:
        while self._runs and len(self._runs[-1][0]) < 2 * len(identities):
            known, their_texts = self._runs.pop()
            places = np.searchsorted(known, identities)
            identities = np.insert(known, places, identities)
            texts = np.insert(their_texts, places, texts)
        self._runs.append((identities, texts))
