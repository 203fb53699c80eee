"""The interface of a metric, and the function that runs one."""

import logging
import re
from abc import abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import ClassVar

import polars as pl

from sumsift.core.components import Component
from sumsift.core.errors import InputError
from sumsift.core.settings import checked
from sumsift.evaluation.language import language_warning

SUPPORTED = 0.5  # the least `faithfulness` that passes, and likewise for a statement's support

# CNN/DailyMail's <t>, arXiv's <S>, Pegasus's <n>, PreSumm's <q> and ProphetNet's [X_SEP].
_SENTENCE_TAG = re.compile(r"</?[tsS]>|<[nq]>|\[X_SEP]")

_warn_once = cache(logging.getLogger(__name__).warning)  # every system and seed is measured


class Metric(Component):
    """A way to score each prediction on its own. Its fields are its settings."""

    built_in: ClassVar[Mapping[str, str]] = {
        "completeness": "sumsift.evaluation.metrics.completeness:Completeness",
        "coverage": "sumsift.evaluation.metrics.coverage:Coverage",
        "entailment": "sumsift.evaluation.metrics.entailment:Entailment",
        "faithfulness": "sumsift.evaluation.metrics.faithfulness:Faithfulness",
        "feqa": "sumsift.evaluation.metrics.feqa:Feqa",
        "pll": "sumsift.evaluation.metrics.pll:Pll",
        "rouge": "sumsift.evaluation.metrics.rouge:Rouge",
        "supported_rouge": "sumsift.evaluation.metrics.supported_rouge:SupportedRouge",
    }

    needs_document: ClassVar[bool] = True

    needs_summary: ClassVar[bool] = False
    """Whether it reads the reference summaries."""

    runs_a_model: ClassVar[bool] = True
    """Whether it belongs on the workers of the gpu pool."""

    @abstractmethod
    def columns(self) -> list[str]:
        """The names of its score columns, the main one first. Higher is better in each."""

    @abstractmethod
    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One row for each row given, with each of `columns`. An undefined score is null, never 0.

        `rows` has `prediction`, and `document`, `summary` and `references` where they exist.
        Further columns in the result, such as an explanation, are kept but not compared.
        """


def metric_of(given: object) -> Metric:
    """The metric that a name, or a mapping of settings, stands for."""
    return checked(Metric, given)  # type: ignore[type-abstract]  # the kind picks a subclass


def measure(metric: Metric, rows: pl.DataFrame) -> pl.DataFrame:
    """The scores of a metric, checked against the interface because it may be a user's own."""
    if warning := language_warning(metric, rows):
        _warn_once(warning)
    scores = metric.score(rows)
    if scores.height != rows.height or not set(metric.columns()) <= set(scores.columns):
        raise InputError(
            f"the metric '{metric.kind}' gave {scores.height} rows of {scores.columns}. "
            f"Make it give one for each of the {rows.height} it gets, with {metric.columns()}."
        )
    return scores.with_columns(pl.col(metric.columns()).cast(pl.Float64).fill_nan(None))


def output_names(metric: Metric) -> dict[str, str]:
    """The name of each column in a scored file, where `rouge1` means F, as in other tools."""
    suffix = "_f" if metric.kind == "rouge" else ""
    return {column: column.removesuffix(suffix) for column in metric.columns()}


def without_tags(text: str, separator: str = "\n") -> str:
    """The text with the separator in place of the tags that some corpora put between sentences."""
    parts = _SENTENCE_TAG.split(text)
    return text if len(parts) == 1 else separator.join(filter(None, map(str.strip, parts)))


def with_words(rows: pl.DataFrame, *columns: str, separator: str = "\n") -> pl.DataFrame:
    """The rows that have a word in each of these columns, without tags and numbered in `row`."""
    texts = rows.select(pl.col(columns).cast(pl.String).fill_null(""))
    untagged = {name: [without_tags(text, separator) for text in texts[name]] for name in columns}
    numbered = pl.DataFrame(untagged, texts.schema).with_row_index("row")
    return numbered.filter(pl.all_horizontal(pl.col(columns).str.contains(r"[\p{L}\p{N}]")))


def spread(scores: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """One result for each of `rows`: the score with its `row` number, or nulls."""
    every = pl.select(row=pl.int_range(rows.height, dtype=pl.get_index_type()))
    return every.join(scores, on="row", how="left", maintain_order="left").drop("row")
