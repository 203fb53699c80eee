"""Scores within groups of the evaluated documents."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from sumsift.corpus.fields import label
from sumsift.evaluation.statistics import difference
from sumsift.report.results import Results

LENGTH, COPIES = "words in the document", "copies in training"

_MOST_GROUPS, _BANDS = 12, 3
_SCHEMA = pl.Schema(
    dict.fromkeys(["by", "group", "system"], pl.String())
    | {"documents": pl.Int64}
    | dict.fromkeys(["mean", "difference", "low", "high"], pl.Float64())
)


def subgroup_scores(results: Results, columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    """The primary column in each group, and the difference from the baseline with its interval.

    `columns` holds a value for each evaluated record.
    """
    scores = {system: results.scores(system) for system in results.ranked}
    baseline, rows = results.experiment.baseline, []
    for by, values in columns.items():
        for group, members in _groups(values):
            for system, table in scores.items():
                own = table[:, members]
                row: dict[str, Any] = {
                    "by": by,
                    "group": group,
                    "system": system,
                    "documents": own.shape[1],
                }
                row["mean"] = None if np.isnan(own).all() else np.nanmean(own)
                if system != baseline and baseline in scores:
                    gain = difference(own, scores[baseline][:, members])
                    row |= {key: getattr(gain, key, None) for key in ("difference", "low", "high")}
                rows.append(row)
    return pl.DataFrame(rows, schema=_SCHEMA)


def by_group(table: pl.DataFrame) -> dict[str, dict[str, dict[str, dict[str, Any]]]]:
    """The rows of that table by column, group and system."""
    found: dict[str, dict[str, dict[str, dict[str, Any]]]] = {}
    for row in table.to_dicts():
        found.setdefault(row["by"], {}).setdefault(row["group"], {})[row["system"]] = row
    return found


def _groups(values: pl.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Each group's name, and which rows are in it."""
    texts = label(values).str.strip_chars()
    numbers = texts.cast(pl.Float64, strict=False)  # a CSV file's numbers are text
    is_numeric = numbers.is_finite().sum() == texts.count()
    if is_numeric and (texts.n_unique() > _MOST_GROUPS or values.name == LENGTH):
        yield from _bands(numbers.to_numpy())
    else:
        # `Ward ` and `ward` are one group, under the spelling that comes first.
        rows = pl.DataFrame({"text": texts, "key": texts.str.to_lowercase()}).with_row_index()
        groups = rows.drop_nulls().group_by("key").agg(pl.first("text"), "index")
        groups = groups.sort(-pl.col("index").list.len().cast(pl.Int64), "key")
        for _, text, members in groups[:_MOST_GROUPS].rows():
            yield text, np.array(members)
        if groups.height > _MOST_GROUPS:
            yield "(others)", np.concatenate(groups[_MOST_GROUPS:]["index"].to_list())
    if texts.has_nulls():
        yield "(blank)", texts.is_null().to_numpy()


def _bands(numbers: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Thirds, each named by its own least and greatest value."""
    inner = np.unique(np.nanquantile(numbers, np.arange(1, _BANDS) / _BANDS))
    for low, high in pairwise([-np.inf, *inner, np.inf]):
        if (members := (numbers > low) & (numbers <= high)).any():
            ends = dict.fromkeys(f"{end:,.10g}" for end in np.quantile(numbers[members], [0, 1]))
            yield " to ".join(ends), members
