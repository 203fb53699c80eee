"""What a summary leaves out of its reference."""

from typing import ClassVar

import polars as pl

from sumsift.evaluation.metric import SUPPORTED, spread, with_words
from sumsift.evaluation.metrics.support import SupportMetric


class Completeness(SupportMetric):
    """The share of the reference's statements that the prediction supports."""

    needs_document: ClassVar[bool] = False
    needs_summary: ClassVar[bool] = True

    version: ClassVar[int] = 4
    version_note: ClassVar[str] = "figures are compared by value, and tables by cell"

    def columns(self) -> list[str]:
        return ["completeness"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        references = with_words(rows, "summary")
        pairs = with_words(rows, "prediction").join(references, on="row", maintain_order="left")
        # Shared words do not make a finding, so overlap does not count.
        support = pl.col("entailment") * pl.col("facts") * pl.col("placement")
        worst = pl.col("sentence").get(support.arg_min())
        scores = (
            self.judged(pairs)
            .group_by("row")
            .agg(
                completeness=(support >= SUPPORTED).mean(),
                worst_omission=pl.when(support.min() < SUPPORTED).then(worst),
            )
        )
        # A prediction without a word leaves everything out.
        empty = references.join(pairs, on="row", how="anti")
        nothing = empty.select("row", completeness=0.0, worst_omission="summary")
        return spread(pl.concat([scores, nothing]), rows)
