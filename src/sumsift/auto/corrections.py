"""The corrections that `train` has been given for one output, which add up over the weeks."""

import logging
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from sumsift.core.errors import InputError
from sumsift.core.files import expand_user
from sumsift.corpus.discovery.files import would_list
from sumsift.corpus.ingest import read_table
from sumsift.corpus.output import write_rows
from sumsift.corpus.schema import ReadOptions
from sumsift.corpus.sheet import corrections_in
from sumsift.corpus.source import Corpus
from sumsift.corpus.splits import split_keys
from sumsift.report.wording import counted

log = logging.getLogger(__name__)


def read_sheets(sheets: Sequence[Corpus], data: Sequence[Corpus]) -> list[pl.DataFrame]:
    """Each sheet's corrections, with its name."""
    for sheet, corpus in ((sheet, corpus) for sheet in sheets for corpus in data):
        if would_list(expand_user(corpus.path), expand_user(sheet.path)):
            raise InputError(f"{sheet.path} would be read as a part of {corpus.path}. Move it.")
    return [
        corrections_in(sheet).with_columns(sheet=pl.lit(Path(sheet.path).name)) for sheet in sheets
    ]


def add_corrections(file: Path, sheets: Sequence[pl.DataFrame]) -> None:
    """Of two for one document the later one stays. The order is by text, as a sheet's is not."""
    has_some = file.exists() and file.read_bytes().strip()
    if not (sheets or has_some):
        file.unlink(missing_ok=True)
        return
    options = ReadOptions(document="document", summary="summary")
    required = ["document", "summary"]
    stored = [read_table(str(file), options, required=required)] if has_some else []
    rows = pl.concat([*stored, *sheets], how="diagonal_relaxed")
    rows = rows.filter(split_keys(rows).is_last_distinct()).sort("document")
    if sheets:
        before = _by_document(*stored) if stored else {}
        after = _by_document(rows)
        changed = sum(after[key] != summary for key, summary in before.items())
        new = len(after) - len(before)
        log.info("New corrections: %d. In place of earlier ones: %d.", new, changed)
        write_rows([rows["sheet", "summary", "document"]], file)
    log.info("Training with %s, from %s.", counted(rows.height, "correction"), file)


def _by_document(rows: pl.DataFrame) -> dict[str, str]:
    return dict(zip(split_keys(rows), rows["summary"], strict=True))
