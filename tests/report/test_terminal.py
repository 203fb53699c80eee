import io

import numpy as np
import polars as pl
from rich.console import Console
from small_experiment import ROOT

from sumsift.evaluation import statistics, style, verdicts
from sumsift.experiment.load import load_experiment
from sumsift.report.results import Recommendation, Results
from sumsift.report.terminal import WIDTH, render


def printed(file, rename=None, recommendations=()):
    experiment = load_experiment(ROOT / "experiments" / file)
    columns = [column for metric in experiment.evaluation.metrics for column in metric.columns()]
    rng = np.random.default_rng(0)
    scores = {
        (rename or {}).get(name, name): {
            column: 0.5 + rng.normal(0, 1e-5, (3, 20)) for column in [*columns, *style.COLUMNS]
        }
        for name in ["lead", *experiment.systems]
    }
    primary = experiment.evaluation.primary_column
    pairs = [(name, experiment.baseline) for name in scores if name != experiment.baseline]
    differences = verdicts.compare(scores, pairs, primary)
    data = {"target": {"pairs": 1234, "ratio": 0.25}}
    results = Results(
        experiment,
        statistics.means(scores),
        differences,
        pl.concat(
            pl.DataFrame({"system": name, "seed": seed, primary: row})
            for name, own in scores.items()
            for seed, row in enumerate(own[primary])
        ),
        data=data,
        validation={name: scores[name][primary] for name in experiment.candidates},
        recommendations=recommendations,
    )
    console = Console(file=io.StringIO(), width=200)  # so that nothing is squeezed to fit
    console.print(*render(results))
    return console.file.getvalue()


def test_published_figures_and_statistics_stand_beside_our_own():
    text = printed("cnn_newsroom.yaml")
    assert "0.500 (0.325)" in text
    assert "1,234 (18,516)" in text
    assert "0.250 (0.085)" in text


def test_many_metrics_and_long_names_fit_and_stay_text():
    text = printed("xsum_scst.yaml", {"lead": "[bold]" + "long" * 15})
    tables = text.partition("\nChosen")[0]  # the headline wraps at any width
    assert max(map(len, tables.splitlines())) <= WIDTH
    assert "[bold]long" in text
    assert "no difference that" in text
    assert "faithfulness_entailment" in text


def test_the_curve_over_sizes():
    gain = {"n": 2000, "mean": 0.3, "difference": 0.1, "low": 0.05, "high": 0.15}
    sweep = Recommendation("s", "top", 2000, "rouge1_f", [{"n": 0, "mean": 0.2}, gain], [])
    text = " ".join(printed("demo.yaml", recommendations=[sweep]).split())
    assert "0 0.200 2,000 0.300 +0.100 +0.050 +0.150 Add 2,000 pairs" in text
