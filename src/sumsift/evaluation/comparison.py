"""The tables that compare systems, from their scores on each document."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from sumsift.evaluation.statistics import Scores, difference, holm, verdict

SystemScores = Mapping[str, Mapping[str, Scores]]  # system → column → seeds × documents

_MEANS = pl.Schema(
    {"system": pl.String, "metric": pl.String}
    | dict.fromkeys(["mean", "sd_between_seeds"], pl.Float64())
    | dict.fromkeys(["seeds", "documents", "undefined"], pl.Int64())
)
_DIFFERENCES = pl.Schema(
    dict.fromkeys(["system", "baseline", "metric"], pl.String())
    | dict.fromkeys(["difference", "low", "high", "p", "p_holm"], pl.Float64())
    | {"documents": pl.Int64, "verdict": pl.String}
)


def means(scores: SystemScores) -> pl.DataFrame:
    """A row for each system and metric. Undefined scores are left out of means, and counted."""
    rows = []
    for system, columns in scores.items():
        for metric, table in columns.items():
            of_seeds = [float(np.nanmean(seed)) for seed in table if not np.isnan(seed).all()]
            mean = float(np.mean(of_seeds)) if of_seeds else None
            spread = float(np.std(of_seeds, ddof=1)) if len(of_seeds) > 1 else None
            rows.append((system, metric, mean, spread, *table.shape, int(np.isnan(table).sum())))
    return pl.DataFrame(rows, schema=_MEANS, orient="row")


def differences(
    scores: SystemScores, systems: Sequence[str], baseline: str, primary: str
) -> pl.DataFrame:
    """Each of `systems` against the baseline. Only the primary metric gives a verdict."""
    rows = []
    for metric, theirs in scores.get(baseline, {}).items():
        found = {
            system: result
            for system in systems
            if system != baseline and (result := difference(scores[system][metric], theirs))
        }
        adjusted = holm({system: result.p for system, result in found.items()})
        for system, result in found.items():
            row = {"system": system, "baseline": baseline, "metric": metric, **asdict(result)}
            if metric == primary:
                p_holm = adjusted[system]
                row |= {"p_holm": p_holm, "verdict": verdict(result.difference, p_holm)}
            rows.append(row)
    return pl.DataFrame(rows, schema=_DIFFERENCES)
