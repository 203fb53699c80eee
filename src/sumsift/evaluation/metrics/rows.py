"""The rows that a metric can score, and the way back to one result for each row given."""

import polars as pl


def with_text(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Those columns and the number `row`, for the rows where none of them is null or blank."""
    texts = rows.select(pl.col(columns).cast(pl.String)).with_row_index("row")
    return texts.filter(pl.all_horizontal(pl.col(columns).str.contains(r"\S")))


def spread(scores: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """`scores`, placed by their `row`, with nulls for every other one of `rows`."""
    every = pl.select(row=pl.int_range(rows.height, dtype=pl.get_index_type()))
    return every.join(scores, on="row", how="left", maintain_order="left").drop("row")
