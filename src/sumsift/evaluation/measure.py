"""Running a metric, which may be the user's own, and holding it to its interface."""

import logging
from functools import cache

import polars as pl

from sumsift.errors import InputError
from sumsift.evaluation.english import language_warning
from sumsift.evaluation.metric import Metric
from sumsift.evaluation.metrics.rouge import Rouge
from sumsift.settings import checked


def metric_of(given: object) -> Metric:
    return checked(Metric, given)  # type: ignore[type-abstract]  # the kind picks a subclass


def measure(metric: Metric, rows: pl.DataFrame) -> pl.DataFrame:
    if warning := language_warning(metric, rows):
        _warn(warning)
    scores = metric.score(rows)
    if scores.height != rows.height or not set(metric.columns()) <= set(scores.columns):
        raise InputError(
            f"the metric '{metric.kind}' gave {scores.height} rows of {scores.columns}. "
            f"Make it give one for each of the {rows.height} it gets, with {metric.columns()}."
        )
    return scores.with_columns(pl.col(metric.columns()).cast(pl.Float64).fill_nan(None))


@cache  # once, although every system and seed is measured
def _warn(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def figure_names(metric: Metric) -> dict[str, str]:
    """Each figure's column in a scored file, where plain `rouge1` is F, as in other tools."""
    suffix = "_f" if isinstance(metric, Rouge) else ""
    return {column: column.removesuffix(suffix) for column in metric.columns()}
