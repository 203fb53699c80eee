"""The interface of a metric."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import polars as pl

from sumsift.components import Component


class Metric(Component):
    """Scores each prediction on its own. Its fields are its settings."""

    built_in: ClassVar[Mapping[str, str]] = {
        "coverage": "sumsift.evaluation.metrics.coverage:Coverage",
        "entailment": "sumsift.evaluation.metrics.entailment:Entailment",
        "faithfulness": "sumsift.evaluation.metrics.faithfulness:Faithfulness",
        "feqa": "sumsift.evaluation.metrics.feqa:Feqa",
        "pll": "sumsift.evaluation.metrics.pll:Pll",
        "rouge": "sumsift.evaluation.metrics.rouge:Rouge",
    }

    needs_document: ClassVar[bool] = True

    needs_summary: ClassVar[bool] = False
    """Whether it reads the reference summaries."""

    runs_a_model: ClassVar[bool] = True
    """Whether it belongs on the workers of the gpu pool."""

    @abstractmethod
    def columns(self) -> list[str]:
        """The names of its figures, the main one first. Higher is better in each."""

    @abstractmethod
    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One row for each row given, with a column for each figure. Undefined is null, never 0.

        `rows` has `prediction`, and `document`, `summary` and `references` where they exist.
        Further columns in the result, such as an explanation, are kept but not compared.
        """
