"""CSV, TSV and the like. Every value is text, so `007` and `NA` stay as they are."""

from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from sumsift.corpus import tables
from sumsift.corpus.decoding import TextFile
from sumsift.corpus.formulas import unprotected
from sumsift.corpus.names import distinct
from sumsift.corpus.readers import jsonl
from sumsift.corpus.readers.base import ReadRequest, batched


def read(request: ReadRequest) -> Iterator[pl.DataFrame]:
    text = TextFile(request.file, request.options.encoding)
    if tables.holds_json(text):
        yield from jsonl.read(request)
        return
    if (header := tables.header_of(text, request.given_names)) is None:
        yield pl.DataFrame()
        return
    rows = islice(tables.rows_below(header, text, request.limit), request.limit)
    start = list(islice(rows, 100))
    filled = {n for _, cells in start for n, cell in enumerate(cells) if cell.strip()}
    names = header.names(filled, text.path)

    def fitted() -> Iterator[list[str]]:
        for line, cells in chain(start, rows):
            overflows = any(cell.strip() for n, cell in enumerate(cells) if n not in names)
            if overflows or len(cells) <= max(names):
                fault = (
                    f"the header has {len(names)} columns separated by {header.separator!r}, but "
                    f"this row has {len(cells)}, so it is cut off or wrongly quoted"
                )
                raise tables.bad_row(text.path, header, line, fault)
            yield [cells[position] for position in names]

    columns = distinct(unprotected(pl.Series(list(names.values()))).to_list())
    for batch in batched(fitted(), lambda cells: sum(map(len, cells))):
        frame = pl.DataFrame(batch, dict.fromkeys(columns, pl.String), orient="row")
        yield pl.DataFrame({column.name: unprotected(column.alias("")) for column in frame})
