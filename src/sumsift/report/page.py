"""The report as one HTML page, which needs no other file and no script."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from sumsift.evaluation.metric import SUPPORTED
from sumsift.report import wording
from sumsift.report.cautions import divided
from sumsift.report.curves import Axis, PanelGroup
from sumsift.report.examples import examples
from sumsift.report.headline import headline
from sumsift.report.results import Results
from sumsift.report.selections import Selected, main_sources, without_text
from sumsift.report.subgroups import by_group
from sumsift.report.systems import about_system
from sumsift.text.escapes import printable

_AS_THEY_ARE = ("experiment", "compared_at", "failed", "data", "notes", "recommendations")
_SELECTIONS = 12  # shown at most


def render(
    results: Results,
    *,
    curves: Sequence[PanelGroup],
    trained_runs: int,  # the curves may show fewer
    file_names: Collection[str],
) -> str:
    """The page. With `log_text: false`, its templates are given no word of the corpora."""
    experiment, primary = results.experiment, results.experiment.evaluation.primary_column
    selections = _at_one_size(results)[:_SELECTIONS]
    if not experiment.log_text:
        selections = without_text(selections, file_names)
    environment = Environment(
        loader=PackageLoader("sumsift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": _typeset,
        "signed": partial(_typeset, sign="+"),
        "whole": "{:,}".format,
        "percent": "{:.0%}".format,
        "counted": wording.counted,
        "metric_name": wording.metric_name,
        "metric_meaning": wording.metric_meaning,
        "about_system": partial(about_system, results=results),
        "verdict": results.verdict,
        "about_ranking": wording.about_ranking,
        "axis": Axis.around,
    }
    first_warnings, further_warnings = divided(results.cautions, results.best)
    page = environment.get_template("page.html").render(
        {name: getattr(results, name) for name in _AS_THEY_ARE},
        first_warnings=first_warnings,
        further_warnings=further_warnings,
        choices=results.choices,
        teachings=results.teachings,
        selections=selections,
        curves=curves,
        trained_runs=trained_runs,
        examples=examples(results) if experiment.log_text and results.ranked else None,
        headline=headline(results),
        best=results.best,
        is_reliable=results.is_reliable,
        against_random=results.against_random,
        subgroups=_subgroups(results),
        primary=primary,
        baseline=experiment.baseline,
        ranked=results.ranked,
        means=_by_metric_and_system(results.means),
        differences=_by_metric_and_system(results.differences),
        main_metrics=[
            column
            for column in results.means["metric"].unique(maintain_order=True)
            if column == primary or not re.fullmatch(r"rouge\w+_[pr]", column)
        ],
        sources=main_sources(selections),
        supported=SUPPORTED,
        version=version("sumsift"),
    )
    return printable(page)


def _typeset(value: float | None, column: str = "", sign: str = "") -> str:
    return wording.number(value, column, sign).replace("-", "−")


def _at_one_size(results: Results) -> list[Selected]:
    """Each selection at the size that was recommended, or else at its largest."""
    chosen = {each.selection: each.n for each in results.recommendations if each.n}
    sizes = {name: each.sizes[-1] for name, each in results.experiment.selections.items()} | chosen
    return [each for each in results.selections if each.size == sizes[each.name]]


def _subgroups(results: Results) -> dict[str, dict[str, Any]]:
    """The scores by group. With `log_text: false`, groups of the user's columns are numbered."""
    experiment, found = results.experiment, by_group(results.subgroups)
    for by in () if experiment.log_text else found.keys() & experiment.evaluation.subgroups:
        found[by] = {f"group {n}": rows for n, rows in enumerate(found[by].values(), 1)}
    return found


def _by_metric_and_system(table: pl.DataFrame) -> dict[str, dict[str, dict[str, Any]]]:
    found: dict[str, dict[str, dict[str, Any]]] = {}
    for row in table.iter_rows(named=True):
        found.setdefault(row["metric"], {})[row["system"]] = row
    return found
