"""The results as tables that fit 80 columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from sumsift.evaluation import style
from sumsift.evaluation.metrics.rouge import Rouge
from sumsift.experiment.evaluation import Published
from sumsift.report.cautions import divided
from sumsift.report.choices import Choice
from sumsift.report.headline import headline
from sumsift.report.results import Recommendation, Results
from sumsift.report.subgroups import LENGTH, by_group
from sumsift.report.wording import about_selection, counted, interval, metric_name, number
from sumsift.text.words import one_line

WIDTH = 80
_NAME_WIDTH, _VERDICT_WIDTH = 22, 19
_COLOURS = {"helps": "green", "harms": "red"}

Means = dict[str, dict[str, float | None]]  # system → metric → mean


def render(results: Results) -> Iterator[RenderableType]:
    experiment = results.experiment
    means: Means = {
        str(system): dict(rows["metric", "mean"].rows())
        for (system,), rows in results.means.group_by("system", maintain_order=True)
    }
    if means:
        yield _verdicts(results)
        if results.against_random:
            yield _controls(results)
        columns = [
            column
            for metric in experiment.evaluation.metrics
            for column in metric.columns()
            if column.endswith("_f") or not isinstance(metric, Rouge)
        ]
        rows = {name: {c: number(v, c) for c, v in row.items()} for name, row in means.items()}
        has_scst = any(system.scst for system in experiment.systems.values())
        columns += style.COLUMNS if has_scst else ["words"]
        yield from _wrapped("Means", "system", columns, rows)
        yield from _subgroups(results)
    for recommendation in results.recommendations:
        yield _curve(recommendation)
        yield Text(recommendation.in_words(), "bold")
    for choice in results.choices:
        yield _options(choice)
        yield Text(choice.in_words(), "bold")
    for teaching in results.teachings:
        yield Text(teaching.in_words())
    if experiment.published:
        yield from _beside_published(experiment.published, results, means)
    reaches = [n for it in results.selections for n in about_selection(f"'{it.label}'", it.stats)]
    if notes := [*reaches, *results.notes]:
        yield Text("\n".join(notes))
    if warnings := first_warnings(results):
        yield Text("\n".join(warnings), "yellow")
    top = headline(results)
    yield Text.assemble((top.title, "bold"), "\n", "\n".join(top.reasons))  # last, to stay in view


def first_warnings(results: Results) -> list[str]:
    """A line for each of the gravest warnings, and one that counts the rest."""
    first, rest = divided(results.cautions, results.best)
    lines = [f"Warning: {caution}" for caution in first]
    return [*lines, f"The report has {counted(len(rest), 'further warning')}."] if rest else lines


def _verdicts(results: Results) -> Table:
    experiment = results.experiment
    primary, baseline = experiment.evaluation.primary_column, experiment.baseline
    values = results.means.filter(metric=primary)
    documents, seeds = (values.select(pl.max(name)).item() or 0 for name in ("documents", "seeds"))
    table = _verdict_table(
        f"{experiment.name}: {metric_name(primary)} against {baseline}\n{documents:,} "
        f"{experiment.evaluation.split} documents, {counted(seeds, 'seed')}"
    )
    table.caption = "A verdict rests on its interval, which allows for the number of systems."
    for system in sorted(results.ranked, key=lambda name: name != baseline):
        cells = [system, *results.cells(system).values()]
        table.add_row(*map(Text, cells), style=_COLOURS.get(results.verdict(system)))
    return table


def _controls(results: Results) -> Table:
    table = _verdict_table("Against random pairs")
    for system, row in results.against_random.items():
        figures = [number(results.mean(system)), f"{row['difference']:+.3f}", interval(row)]
        cells = [system, *figures, row["finding"]]
        table.add_row(*map(Text, cells), style=_COLOURS.get(row["finding"]))
    return table


def _verdict_table(title: str) -> Table:
    table = _table(title, "system", ["mean", "difference", "interval"])
    table.add_column("verdict", max_width=_VERDICT_WIDTH)
    return table


def _subgroups(results: Results) -> Iterator[Table]:
    """A table for each grouping but that by length, which is left to the report."""
    for by, groups in by_group(results.subgroups).items():
        if by != LENGTH:
            rows: dict[str, dict[str, str]] = {system: {} for system in results.ranked}
            for group, systems in groups.items():
                for system, row in systems.items():
                    heading = f"{one_line(group, _NAME_WIDTH)} ({row['documents']:,})"
                    rows[system][heading] = number(row["mean"])
            title = f"{results.experiment.evaluation.primary_column} by {by}"
            yield from _wrapped(title, "system", list(rows[results.ranked[0]]), rows)


def _curve(recommendation: Recommendation) -> Table:
    title = f"{recommendation.system}: {metric_name(recommendation.by)} on validation"
    table = _table(title, "pairs added", ["mean", "difference", "95% interval"])
    for point in recommendation.curve:
        is_chosen = point["n"] == recommendation.n
        table.add_row(
            f"{point['n']:,}", *_against_first(point), style="bold" if is_chosen else None
        )
    return table


def _options(choice: Choice) -> Table:
    title = f"{choice.system}: {metric_name(choice.by)} on validation"
    table = _table(title, "option", ["mean", "difference", "95% interval"], 2 * _NAME_WIDTH)
    for row in choice.rows():
        cells = ["dropped"] if row["dropped"] else _against_first(row)
        table.add_row(Text(row["option"]), *cells, style="bold" if row["chosen"] else None)
    return table


def _against_first(point: Mapping[str, Any]) -> list[str]:
    cells = [number(point["mean"])]
    if point.get("difference") is not None:
        cells += [f"{point['difference']:+.3f}", f"{point['low']:+.3f} {point['high']:+.3f}"]
    return cells


def _beside_published(published: Published, results: Results, means: Means) -> Iterator[Table]:
    sections: list[tuple[str, str, Mapping[Any, Any], Mapping[str, Any]]] = [
        ("Scores", "system", published.systems, means),
        ("Data", "corpus", published.data, results.data),
    ]
    for title, label, theirs, ours in sections:
        rows = {
            name: {
                column: f"{number(ours.get(name, {}).get(column), column)} "
                f"({number(value, column)})"
                for column, value in values.items()
            }
            for name, values in theirs.items()
        }
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        yield from _wrapped(f"{title} here (and in {published.source})", label, columns, rows)


def _wrapped(
    title: str, label: str, columns: Sequence[str], rows: dict[str, dict[str, str]]
) -> Iterator[Table]:
    """As many tables as the columns need."""
    room = WIDTH - min(_NAME_WIDTH, max(map(len, [label, *rows])))
    groups: list[list[str]] = []
    left = 0
    for column in columns:
        width = 2 + max(len(column), *(len(row.get(column, "")) for row in rows.values()))
        if width > left:
            groups.append([])
            left = room
        groups[-1].append(column)
        left -= width
    for group in groups:
        table = _table(title, label, group)
        for name, row in rows.items():
            if any(column in row for column in group):
                table.add_row(*map(Text, [name, *(row.get(column, "") for column in group)]))
        yield table


def _table(title: str, label: str, values: Iterable[str], width: int = _NAME_WIDTH) -> Table:
    return Table(
        Column(label, max_width=width, overflow="fold"),
        *(Column(Text(name), justify="right", no_wrap=True) for name in values),
        title=Text(title, "bold"),
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 0, 0, 1),
        pad_edge=False,
    )
