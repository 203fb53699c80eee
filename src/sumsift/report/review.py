"""The review sheet: each evaluated document with every system's summary, for an expert to read."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import polars.selectors as cs
from xlsxwriter import Workbook

from sumsift.core.disk import naming_full_disk
from sumsift.core.errors import InputError, suggest
from sumsift.corpus.output import write_rows
from sumsift.report.results import Results
from sumsift.text.escapes import printable

_CELL_CHARACTERS = 32_767  # Excel's limit
_PIXELS = {"id": 100, "support": 90, "lowest score": 110, "document": 560}
_TEXT_PIXELS, _ROW_PIXELS = 320, 200
_WORKBOOK = {
    "in_memory": True,  # or it puts the user's text into temporary files, on another disk
    "strings_to_formulas": False,
    "strings_to_urls": False,
}


def check_sheet_name(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"{out}: the sheet is one .xlsx or .csv file, such as review.xlsx.")
    if out.exists():
        raise InputError(f"{out} already exists, and may hold comments. Name a new file.")


def review_sheet(results: Results, systems: Sequence[str] = ()) -> pl.DataFrame:
    """The rows of the sheet: the least supported first, and then those with the lowest score.

    By default it has the experiment's own systems, the chosen one first.
    """
    for name in systems:
        if name not in results.ranked:
            raise InputError(f"'{name}' has no summaries. {suggest(name, results.ranked)}")
    own = [name for name in results.ranked if name in results.experiment.systems]
    own.sort(key=lambda name: name != results.best)
    written = {name: results.written(name) for name in systems or own or results.ranked}
    if not written:
        raise InputError("every system has failed, so there is nothing to review.")
    sheet = results.records.select("id", "document", reference="summary").with_columns(
        rows["prediction"].alias(f"summary: {name}") for name, rows in written.items()
    )
    by_row = pl.concat(rows.with_row_index("row") for rows in written.values()).group_by("row")
    marks = {"lowest score": pl.min(results.experiment.evaluation.primary_column).round(3)}
    order = ["lowest score"]
    if {"faithfulness", "least_supported"} <= set(results.documents.columns):
        weakest = pl.col("faithfulness").arg_min()
        marks["least supported system"] = pl.col("system").get(weakest)
        marks["least supported sentence"] = pl.col("least_supported").get(weakest)
        marks["support"] = pl.min("faithfulness").round(3)
        order.insert(0, "support")
    sheet = sheet.hstack(by_row.agg(**marks).sort("row").drop("row"))
    sheet = sheet.sort(order, nulls_last=True, maintain_order=True)
    return sheet.with_columns(comment=pl.lit(None, pl.String))


def write_sheet(sheet: pl.DataFrame, out: Path) -> None:
    """Write all of the sheet, or nothing."""
    with naming_full_disk(out.parent):
        if out.suffix.lower() == ".csv":
            write_rows([sheet], out)
            return
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".sumsift-") as scratch:
            draft = Path(scratch, out.name)
            draft.write_bytes(_as_workbook(sheet))
            draft.replace(out)


def _as_workbook(sheet: pl.DataFrame) -> bytes:
    sheet = sheet.with_columns(cs.string().map_elements(_fitting, pl.String))
    sheet.columns = list(_told_apart(sheet.columns))
    file = io.BytesIO()
    with Workbook(file, _WORKBOOK) as book:
        page = book.add_worksheet("review")
        # Whatever its options, xlsxwriter takes a text like {=A1} for a formula.
        page.add_write_handler(str, type(page).write_string)
        sheet.write_excel(
            book,
            page,
            header_format={"bold": True},
            column_formats={name: {"text_wrap": True, "valign": "top"} for name in sheet.columns},
            column_widths={name: _PIXELS.get(name, _TEXT_PIXELS) for name in sheet.columns},
            row_heights={tuple(range(1, sheet.height + 1)): _ROW_PIXELS},
            freeze_panes="B2",
        )
    return file.getvalue()


def _told_apart(names: Iterable[str]) -> Iterator[str]:
    """The headings, numbered where only their case differs: Excel takes no such table."""
    times: Counter[str] = Counter()
    for name in names:
        times[name.lower()] += 1
        yield name if times[name.lower()] == 1 else f"{name} ({times[name.lower()]})"


def _fitting(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _CELL_CHARACTERS else text[: _CELL_CHARACTERS - 4] + " […]"
