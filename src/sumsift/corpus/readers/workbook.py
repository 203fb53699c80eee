"""Excel workbooks. Every value is text, as in a CSV file."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any

import polars as pl

from sumsift.core.errors import InputError
from sumsift.corpus import limits
from sumsift.corpus.names import USUAL_NAMES, named_splits, plain, plain_heading
from sumsift.corpus.readers.base import BATCH_ROWS, ReadRequest, warn_once
from sumsift.corpus.tables import LINES_SEARCHED, header_among

_EXCELS_ROWS = 2**20
_CONTROL_CHARACTER = re.compile(r"_x(00[01][0-9A-F])_")

Row = dict[int, str]  # its filled cells, by position
Sheets = dict[str, pl.DataFrame]  # by title


def read(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """Every visible sheet that has the column of documents, as one table."""
    found = {title: _table(rows, request) for title, rows in _sheets(request.file).items()}
    found = {title: table for title, table in found.items() if table.width}
    tables = _with_documents(found, request)
    for title in found:
        if title not in tables:
            warn_once(
                f"{request.file}, sheet '{title}' lacks the column of documents, and is left out."
            )
    first = next(iter(tables.values()), pl.DataFrame())
    rows = _joined(tables, request.file) if len(tables) > 1 else first
    yield from rows.iter_slices(BATCH_ROWS) if rows.height else [rows]


def _sheets(path: Path) -> dict[str, list[Row]]:
    """The visible ones. A formula gives the value that was saved with it, and is never run."""
    import openpyxl  # not fastexcel, which drops number formats, so that the id 007 becomes 7

    warnings.filterwarnings("ignore", module="openpyxl")  # of styles and charts, which we skip
    try:
        with path.open("rb") as file:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            limits.check_unpacking(path.stat().st_size, size, path)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: list(_filled_rows(sheet, path)) for sheet in visible}
    except InputError:
        raise
    except Exception as error:  # damage gives errors of any kind
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"{path} cannot be read as a workbook ({reason}). Save it again as .xlsx, without a "
            "password, or as CSV."
        ) from None


def _filled_rows(sheet: Any, path: Path) -> Iterator[Row]:
    sheet.reset_dimensions()  # many programs state them wrongly, and rows would be lost
    rows = width = filled = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        if line > _EXCELS_ROWS:
            raise ValueError("it has more rows than Excel allows")
        row = {n: text for n, cell in enumerate(cells) if (text := _shown(cell)).strip()}
        if not row:
            continue
        rows, width, filled = rows + 1, max(width, max(row) + 1), filled + len(row)
        if rows * width - filled > limits.EMPTY_CELLS:
            raise InputError(
                f"{path}, sheet '{sheet.title}' has more than the limit of {limits.EMPTY_CELLS:,} "
                "empty cells between its values. Clear the stray ones, or save the table as CSV."
            )
        yield row


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            text = _CONTROL_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), value)
            return text.replace("\r\n", "\n")
        case bool():
            return str(value).upper()
        case int() | float() if float(value).is_integer():
            digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
            return str(int(value)).zfill(digits)
        case datetime() if value.time() == time():
            return str(value.date())
        case _:
            return str(value)


def _table(rows: list[Row], request: ReadRequest) -> pl.DataFrame:
    """The rows below a sheet's header, under its names."""
    width = max((max(row) + 1 for row in rows), default=0)
    start = ([row.get(n, "") for n in range(width)] for row in rows[:LINES_SEARCHED])
    if (header := header_among(enumerate(start, 1), request.given_names)) is None:
        return pl.DataFrame()
    below = [row for row in rows[header.last_line :] if row != rows[header.last_line - 1]]
    names = header.names({position for row in below for position in row}, request.file)
    columns = {name: [row.get(position, "") for row in below] for position, name in names.items()}
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))


def _with_documents(tables: Sheets, request: ReadRequest) -> Sheets:
    """The sheets that have documents, or else the first, so that the refusal lists its columns."""
    given = request.options.document
    for wanted in [{plain_heading(given)}] if given else USUAL_NAMES["document"]:
        found = [(t, c) for t in tables for c in tables[t].columns if plain_heading(c) in wanted]
        for title, name in found:
            first_title, first_name = found[0]
            if title != first_title and plain_heading(name) != plain_heading(first_name):
                raise InputError(
                    f"{request.file}: the documents could be '{first_name}' on the sheet "
                    f"'{first_title}', or '{name}' on '{title}'. Name one with --document-column "
                    "(`document:` beside `path:` in an experiment)."
                )
        if found:
            return {title: tables[title] for title, _ in found}
    return dict(list(tables.items())[:1])


def _joined(tables: Sheets, path: Path) -> pl.DataFrame:
    """The sheets' rows with their titles and splits, and each column as it was first spelt."""
    spellings: dict[str, str] = {}
    frames = []
    for (title, table), named in zip(tables.items(), named_splits(list(tables)), strict=True):
        labels = {"sheet": title}
        if "split" not in map(plain, table.columns):
            if named.doubt:
                warn_once(
                    f"{path}, sheet '{title}' {named.doubt}. If that is wrong, rename the sheet."
                )
            if named.split:
                labels["split"] = named.split
        for name in table.columns:
            first = spellings.setdefault(plain(name) or name, name)
            if first not in table.columns:
                table = table.rename({name: first})
        added = {name: pl.lit(label) for name, label in labels.items() if name not in table}
        frames.append(table.with_columns(**added))
    return pl.concat(frames, how="diagonal")
