"""The report as one HTML page, which needs no other file and no script."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from sumsift.experiment.schema import REFERENCES, Experiment
from sumsift.report import wording
from sumsift.report.axis import Axis
from sumsift.report.curves import PanelGroup
from sumsift.report.examples import Examples
from sumsift.report.marking import SUPPORTED
from sumsift.report.recommendation import Recommendation
from sumsift.report.selections import Selected, main_sources


@dataclass(frozen=True)
class Page:
    """With `log_text: false` it holds no word of the corpora, so no template can show one."""

    experiment: Experiment
    compared_at: str
    means: pl.DataFrame  # a row for each system and metric
    differences: pl.DataFrame  # the same, against the baseline
    failed: Mapping[str, str]  # system → the first stage that it lacks
    data: Mapping[str, Mapping[str, float]]  # "target" or "pool" → statistic → value
    notes: Sequence[str]
    warnings: Sequence[str]
    recommendations: Sequence[Recommendation]
    selections: Sequence[Selected]
    curves: Sequence[PanelGroup]
    trained_runs: int  # the curves may show fewer
    examples: Examples | None


def ranked_systems(means: pl.DataFrame, primary: str) -> list[str]:
    """Best first."""
    figures = means.filter(pl.col("system") != REFERENCES, metric=primary)
    order = figures.sort("mean", descending=True, nulls_last=True, maintain_order=True)
    return order["system"].to_list()


def render(page: Page) -> str:
    experiment, primary = page.experiment, page.experiment.evaluation.primary_column
    environment = Environment(
        loader=PackageLoader("sumsift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": wording.figure,
        "signed": partial(wording.figure, sign="+"),
        "whole": "{:,}".format,
        "percent": "{:.0%}".format,
        "counted": wording.counted,
        "metric_name": wording.metric_name,
        "metric_meaning": wording.metric_meaning,
        "about_system": partial(wording.about_system, experiment=experiment),
        "about_ranking": wording.about_ranking,
        "axis": Axis.around,
    }
    return environment.get_template("page.html").render(
        vars(page),
        primary=primary,
        baseline=experiment.baseline,
        ranked=ranked_systems(page.means, primary),
        means=_by_metric_and_system(page.means),
        differences=_by_metric_and_system(page.differences),
        main_metrics=[
            column
            for column in page.means["metric"].unique(maintain_order=True)
            if column == primary or not re.fullmatch(r"rouge\w+_[pr]", column)
        ],
        sources=main_sources(page.selections),
        supported=SUPPORTED,
        version=version("sumsift"),
    )


def _by_metric_and_system(table: pl.DataFrame) -> dict[str, dict[str, dict[str, Any]]]:
    found: dict[str, dict[str, dict[str, Any]]] = {}
    for row in table.iter_rows(named=True):
        found.setdefault(row["metric"], {})[row["system"]] = row
    return found
