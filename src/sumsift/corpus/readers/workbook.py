"""Excel workbooks. Every value is text, as in a CSV file."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import polars as pl

from sumsift.corpus import limits
from sumsift.corpus.names import USUAL_NAMES, NamedSplit, named_splits, plain
from sumsift.corpus.readers.base import ReadRequest, batched, warn_once
from sumsift.corpus.readers.delimited import LINES_SEARCHED, Header, Numbered, header_among
from sumsift.corpus.schema import ReadOptions
from sumsift.errors import InputError

_EXCELS_ROWS = 2**20
_CONTROL_CHARACTER = re.compile(r"_x(00[01][0-9A-F])_")


def read(request: ReadRequest) -> Iterator[pl.DataFrame]:
    """Every sheet that has the column of documents, as one table."""
    with _sheets(request.file) as sheets:
        found = [table for sheet in sheets if (table := _Table.on(sheet, request))]
        tables = _with_documents(found, request.options, request.file)
        for table in found:
            if table not in tables:
                warn_once(f"{table.place} lacks the column of documents, and is left out.")
        first_spellings: dict[str, str] = {}
        for table in tables:
            table.respell(first_spellings)
        splits = named_splits([table.sheet.title for table in tables])
        labels = [
            t.labels(s) if len(tables) > 1 else {} for t, s in zip(tables, splits, strict=True)
        ]
        names = chain(*(table.names.values() for table in tables), *labels)
        schema = dict.fromkeys(names, pl.String)
        rows = (own | row for t, own in zip(tables, labels, strict=True) for row in t.rows())
        for batch in batched(islice(rows, request.limit), lambda row: sum(map(len, row.values()))):
            yield pl.DataFrame(batch, schema)


@dataclass
class _Table:
    sheet: Any
    place: str
    header: Header
    names: dict[int, str]

    @classmethod
    def on(cls, sheet: Any, request: ReadRequest) -> Self | None:
        start = list(islice(_filled_rows(sheet), LINES_SEARCHED + 100))
        width = max((len(cells) for _, cells in start), default=0)
        padded = [(line, cells + [""] * (width - len(cells))) for line, cells in start]
        if (header := header_among(padded[:LINES_SEARCHED], request.options)) is None:
            return None
        place = f"{request.file}, sheet '{sheet.title}'"
        below = [cells for line, cells in start if line > header.last_line]
        # Notes need no tidy header.
        is_table = header.known_names or len(set(filter(None, header.cells))) == header.width
        return cls(sheet, place, header, header.names(below, place) if is_table else {})

    def respell(self, first_spellings: dict[str, str]) -> None:
        """As earlier sheets spell the same columns."""
        own = set(self.names.values())
        for position, name in self.names.items():
            first = first_spellings.setdefault(plain(name) or name, name)
            if first not in own:
                self.names[position] = first
                own.add(first)

    def labels(self, named: NamedSplit) -> dict[str, str]:
        if any(plain(name) == "split" for name in self.names.values()):
            return {"sheet": self.sheet.title}
        if named.doubt:
            warn_once(f"{self.place} {named.doubt}. If that is wrong, rename the sheet.")
        return {"sheet": self.sheet.title} | ({"split": named.split} if named.split else {})

    def rows(self) -> Iterator[dict[str, str]]:
        heading = list(filter(None, self.header.cells))
        for line, cells in _filled_rows(self.sheet):
            if line <= self.header.last_line or list(filter(None, cells)) == heading:
                continue
            if any(cell.strip() and n not in self.names for n, cell in enumerate(cells)):
                raise InputError(
                    f"{self.place}, row {line}: a value stands in a column that has no name. "
                    f"Name it in row {self.header.last_line}, or clear the cell."
                )
            yield {name: cells[n] if n < len(cells) else "" for n, name in self.names.items()}


def _with_documents(tables: list[_Table], options: ReadOptions, path: Path) -> list[_Table]:
    """Failing any, the first, so that the refusal can list its columns."""
    for wanted in [{plain(options.document)}] if options.document else USUAL_NAMES["document"]:
        found = [(t, name) for t in tables for name in t.names.values() if plain(name) in wanted]
        if not found:
            continue
        first, its_name = found[0]
        for table, name in found:
            if table is not first and plain(name) != plain(its_name):
                raise InputError(
                    f"{path}: the documents could be '{its_name}' on the sheet "
                    f"'{first.sheet.title}', or '{name}' on '{table.sheet.title}'. Name one with "
                    "--document-column (`document:` beside `path:` in an experiment)."
                )
        return [table for table in tables if any(table is other for other, _ in found)]
    return tables[:1]


def _filled_rows(sheet: Any) -> Iterator[Numbered]:
    sheet.reset_dimensions()  # many programs state them wrongly, and rows would be lost
    for line, row in enumerate(sheet.iter_rows(), 1):
        if line > _EXCELS_ROWS:
            raise ValueError("it has more rows than Excel allows")
        if any(map(str.strip, cells := list(map(_shown, row)))):
            yield line, cells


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
            # The format 000 is how a spreadsheet keeps 007.
            digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
            return str(int(value)).zfill(digits)
        case datetime() if value.time() == time():
            return str(value.date())
        case _:
            return str(value)


@contextmanager
def _sheets(path: Path) -> Iterator[list[Any]]:
    """The visible ones. A formula gives the value that was saved with it, and is never run."""
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # of styles and charts, which we skip
    try:
        with path.open("rb") as file:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            limits.check_unpacking(path.stat().st_size, size, path)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            with closing(book):
                yield [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except InputError:
        raise
    except Exception as error:  # a damaged workbook makes openpyxl raise errors of every kind
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"{path} cannot be read as a workbook ({reason}). Save it again as .xlsx, without a "
            "password, or as CSV."
        ) from None
