"""The sheet on which a person checks summaries, and reading back what they have corrected."""

import re
from pathlib import Path

import polars as pl

from sumsift.core.errors import InputError
from sumsift.core.files import digest_of_value
from sumsift.corpus.discovery.parts import list_parts
from sumsift.corpus.fields import has_text
from sumsift.corpus.names import plain
from sumsift.corpus.readers import read_frames
from sumsift.corpus.readers.base import as_text
from sumsift.corpus.schema import ReadOptions
from sumsift.corpus.source import Corpus
from sumsift.corpus.splits import column_named, split_keys

CORRECTION, CHECKSUM = "correction", "checksum"

_FIRST = ("id", "prediction", "doubt", "evidence", CORRECTION, "document")
_READ = ("id", "document", CORRECTION, CHECKSUM)
_LEFT_OUT = ("least_supported", "faithfulness_entailment", "references")
_NOT_JUDGED = "Not judged, but for its figures"
# What people type to tick a row off, and what Excel makes of a text that it took for a formula.
_NO_SUMMARY = re.compile(
    r"\W*(?:(?:looks |all )?(?:ok|okay|correct|good|fine|right|wrong|bad)|same|no change|keep|done"
    r"|checked|yes|true|false|n/?a|[xy01])?\W*|#[A-Z/0]+[?!]",
    re.IGNORECASE,
)
_BLANK = r"^[\s\p{Cf}\p{Pd}]*$"  # a dash says that there is nothing


def checking_sheet(rows: pl.DataFrame, score: str) -> pl.DataFrame:
    """The checked rows with an empty `correction`: first those without a summary, then by doubt."""
    copies = [it.name for it in rows if any(map(as_text(it).equals, rows["id", "document"]))]
    taken = {it: f"given_{it}" for it in rows.columns if plain(it) in (CORRECTION, CHECKSUM)}
    others = [name for name in rows.columns if name not in {*_FIRST, *_LEFT_OUT, *copies}]
    is_written, value = has_text(pl.col("prediction")), pl.col(score)
    rows = rows.sort(is_written, pl.col("doubt").is_null(), value, maintain_order=True)
    rows = rows.rename(taken).with_columns(
        value.round(3),
        pl.col("doubt").fill_null(pl.when(is_written & value.is_null()).then(pl.lit(_NOT_JUDGED))),
        pl.lit(None, pl.String).alias(CORRECTION),
        _checksums(rows).alias(CHECKSUM),
    )
    return rows[[*_FIRST, *(taken.get(name, name) for name in others), CHECKSUM]]


def check_replaceable(out: Path) -> None:
    """Refuse to write over a workbook in which someone has corrected summaries."""
    if out.suffix.lower() == ".xlsx" and out.is_file() and out.stat().st_size:
        rows = _filled(Corpus(path=str(out)))
        if rows is not None and rows.height:
            raise InputError(f"{out} holds corrections, which would be lost. Name a new file.")


def corrections_in(sheet: Corpus) -> pl.DataFrame:
    """The `document` and the corrected `summary` of each row whose cell is filled."""
    if (rows := _filled(sheet)) is None:
        raise InputError(
            f"{sheet.path} needs the columns 'document' and '{CORRECTION}'. "
            "`sumsift summarize DIR FILE --check -o check.xlsx` writes such a sheet."
        )
    if rows.is_empty():
        raise InputError(
            f"no cell of '{CORRECTION}' is filled in {sheet.path}. Write the better summaries "
            "into that column, not over 'prediction', and save the file."
        )
    keys, checksum = split_keys(rows), pl.col(CHECKSUM).str.strip_chars()
    problems: dict[str, pl.Expr | pl.Series] = {
        "is a mark or an error, not a summary. Leave the cell empty where the summary is right": (
            pl.Series(bool(_NO_SUMMARY.fullmatch(it)) for it in rows["summary"])
        ),
        "has no document beside it": keys == "",
        "has a document that was changed, as saving in an old encoding does. Save the sheet as "
        f".xlsx or CSV UTF-8, with all of the document's columns, or clear its '{CHECKSUM}'": (
            (checksum != "") & (checksum != _checksums(rows))
        ),
        "differs from another of the same document. Keep one": (
            pl.col("summary").n_unique().over(keys) > 1
        ),
    }
    for problem, is_so in problems.items():
        if places := rows.filter(is_so)["place"].to_list():
            more = f" So it is with {len(places) - 1:,} more." if places[1:] else ""
            raise InputError(f"{sheet.path}: the correction of {places[0]} {problem}.{more}")
    return rows.filter(keys.is_first_distinct())["document", "summary"]


def _filled(sheet: Corpus) -> pl.DataFrame | None:
    """By the columns' names alone: a column of the user's own must not pass for a summary."""
    options = ReadOptions(document="document", summary=CORRECTION, encoding=sheet.encoding)
    parts = []
    for part in list_parts(sheet.path):
        table = pl.concat(read_frames(part, options))
        names = {it: column_named(table.columns, it) for it in _READ}
        if not (names["document"] and names[CORRECTION]):
            return None
        cells = {it: as_text(table[name]) for it, name in names.items() if name}
        absent = {it: pl.lit("") for it in names if it not in cells}
        parts.append(pl.DataFrame(cells).with_columns(**absent).fill_null(""))
    rows = pl.concat(parts, how="diagonal").with_row_index("row", 1)
    by_id = pl.when(pl.col("id") != "").then(pl.format("id '{}'", "id"))
    return rows.remove(pl.col(CORRECTION).str.contains(_BLANK)).select(
        "document",
        CHECKSUM,
        summary=pl.col(CORRECTION).str.strip_chars(),
        place=by_id.otherwise(pl.format("row {} below the header", "row")),
    )


def _checksums(rows: pl.DataFrame) -> pl.Series:
    """Of each document's words. The letter keeps a spreadsheet from reading one as a number."""
    return pl.Series([f"k{digest_of_value(key)[:6]}" for key in split_keys(rows)], dtype=pl.String)
