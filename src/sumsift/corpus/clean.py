"""From a file's fields to finished records, counting each dropped row under its reason."""

import hashlib
from collections import Counter

import polars as pl

from sumsift.corpus.fields import has_text, no_references, to_fields
from sumsift.corpus.names import SPLIT_SPELLINGS
from sumsift.corpus.part import Part
from sumsift.corpus.record import SCHEMA
from sumsift.corpus.repeats import SeenRows
from sumsift.errors import InputError

NO_DOCUMENT = "no letter or digit in the document"
NO_SUMMARY = "no summary"
REPEAT = "exact repeat of an earlier row"


class Cleaner:
    """Cleans the batches of one part, in order."""

    def __init__(self, part: Part, columns: dict[str, str], has_summaries: bool) -> None:
        self.part = part
        self.columns = columns
        self.has_summaries = has_summaries
        self.dropped: Counter[str] = Counter()
        self._seen = SeenRows()

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        rows = self._complete(to_fields(frame, self.columns, SCHEMA.names))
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
        """False for a repeat. Refuses an identity that comes back with another text."""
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
