"""How well a metric agrees with people: Pearson's r on the QAGS labels.

The labels are the work of Wang, Cho and Lewis (2020) and their raters. DATA_FOLDER holds
qags_cnndm.parquet and qags_xsum.parquet, with `document`, `prediction` and `human_score`.
"""

import argparse
import time
from pathlib import Path
from statistics import mean

import polars as pl
from scipy.stats import pearsonr

from sumsift.evaluation.metric import Metric

SETS = ("qags_cnndm", "qags_xsum")
SEED = 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--metric", default="faithfulness")
    parser.add_argument("--rows", type=int, help="a seeded sample of each set, not all of it")
    parser.add_argument("--set", action="append", default=[], metavar="SETTING=VALUE")
    options = parser.parse_args()

    settings = dict(setting.split("=", 1) for setting in options.set)
    metric = Metric.model_validate({"kind": options.metric, **settings})
    found: dict[str, list[float]] = {column: [] for column in metric.columns()}
    for name in SETS:
        labelled = pl.read_parquet(options.data_folder / f"{name}.parquet")
        if options.rows:
            labelled = labelled.sample(fraction=1, shuffle=True, seed=SEED).head(options.rows)
        started = time.process_time()
        scores = metric.score(labelled.select("document", "prediction"))
        pace = (time.process_time() - started) / labelled.height
        print(f"{name}: {labelled.height} rows, {pace:.2f} CPU seconds a row, loading included")
        for column, correlations in found.items():
            # An unscored row counts as the mean, so that declining hard rows gains nothing.
            result = pearsonr(scores[column].fill_null(strategy="mean"), labelled["human_score"])
            low, high = result.confidence_interval()
            correlations.append(result.statistic)
            print(
                f"  {column}: r {result.statistic:.3f} (95%: {low:.2f} to {high:.2f}), "
                f"{scores[column].null_count()} null",
                flush=True,
            )
    for column, correlations in found.items():
        print(f"{column}: mean r {mean(correlations):.3f}")


if __name__ == "__main__":
    main()
