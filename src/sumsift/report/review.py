"""The review sheet: each evaluated document with every system's summary, for an expert to read."""

import io
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from sumsift.corpus.output import write_rows
from sumsift.errors import InputError, suggest
from sumsift.report.results import Results
from sumsift.report.support import WordSupport
from sumsift.text.escapes import printable

_CELL_CHARACTERS = 32_767  # Excel's limit
_WIDTHS = {"id": 14, "support": 9, "judged by": 14, "least supported system": 16, "document": 80}
_TEXT_WIDTH, _ROW_POINTS = 45, 150


def check_sheet_name(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"{out}: the sheet is one .xlsx or .csv file, such as review.xlsx.")
    if out.exists():
        raise InputError(f"{out} already exists, and may hold comments. Name a new file.")


def review_sheet(results: Results, systems: Sequence[str] = ()) -> pl.DataFrame:
    """Least supported first. By default it has the experiment's own systems, best first."""
    for name in systems:
        if name not in results.ranked:
            raise InputError(f"'{name}' has no summaries. {suggest(name, results.ranked)}")
    own = [name for name in results.ranked if name in results.experiment.systems]
    written = {name: results.written(name) for name in systems or own or results.ranked}
    if not written:
        raise InputError("every system has failed, so there is nothing to review.")
    rough, documents = WordSupport.of(results.records), results.records["document"]
    weakest = (
        pl.concat(_weakest(name, rows, documents, rough) for name, rows in written.items())
        .sort("is_rough", "support", maintain_order=True)
        .unique("row", keep="first", maintain_order=True)
    )
    texts = results.records.select("id", "document", reference="summary").with_columns(
        rows["prediction"].alias(f"summary: {name}") for name, rows in written.items()
    )
    judge = pl.when("is_rough").then(pl.lit("shared words")).otherwise(pl.lit("faithfulness"))
    marks = weakest.select(pl.exclude("row", "is_rough"), judge.alias("judged by"))
    sheet = texts[weakest["row"]].hstack(marks)
    return sheet.with_columns(pl.col("support").round(3), comment=pl.lit(None, pl.String))


def _weakest(
    system: str, rows: pl.DataFrame, documents: pl.Series, rough: WordSupport
) -> pl.DataFrame:
    """By `faithfulness` where that was measured, and else by the rough check."""
    found = []
    for number, (row, document) in enumerate(zip(rows.to_dicts(), documents, strict=True)):
        support, sentence = row.get("faithfulness"), row.get("least_supported")
        if is_rough := support is None:
            support, sentence = rough.weakest(row["prediction"], document)
        found.append((number, is_rough, system, sentence, support))
    schema = {"row": pl.Int64, "is_rough": pl.Boolean, "least supported system": pl.String}
    schema |= {"least supported sentence": pl.String, "support": pl.Float64}
    return pl.DataFrame(found, schema=schema, orient="row")


def write_sheet(sheet: pl.DataFrame, out: Path) -> None:
    if out.suffix.lower() == ".csv":
        write_rows([sheet], out)
    else:
        workbook = _as_workbook(sheet)
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(workbook)


def _as_workbook(sheet: pl.DataFrame) -> bytes:
    from openpyxl import Workbook  # slow to import
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    [page] = book.worksheets
    page.title, page.freeze_panes = "review", "B2"
    for row, values in enumerate([sheet.columns, *sheet.rows()], 1):
        for column, value in enumerate(values, 1):
            cell = page.cell(row, column, _fitting(value) if isinstance(value, str) else value)
            cell.alignment = wrapped
            if isinstance(value, str):
                cell.data_type = "s"  # or a text that starts with = would be a formula
        page.row_dimensions[row].height = _ROW_POINTS if row > 1 else None
    for column, name in enumerate(sheet.columns, 1):
        page.cell(1, column).font = Font(bold=True)
        page.column_dimensions[get_column_letter(column)].width = _WIDTHS.get(name, _TEXT_WIDTH)
    book.save(file := io.BytesIO())
    return file.getvalue()


def _fitting(text: str) -> str:
    text = printable(text).replace("\ufffe", "").replace("\uffff", "")  # XML has no place for these
    return text if len(text) <= _CELL_CHARACTERS else text[: _CELL_CHARACTERS - 4] + " […]"
