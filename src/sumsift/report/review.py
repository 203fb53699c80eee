"""The review sheet: each evaluated document with every system's summary, for an expert to read."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from sumsift.core.errors import InputError, suggest
from sumsift.report.results import Results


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
