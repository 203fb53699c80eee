"""What MLflow is told of each run, gathered from its artifacts."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from sumsift.core.files import digest_of_value
from sumsift.core.settings import flattened
from sumsift.corpus.shards import read_records, shards_in
from sumsift.evaluation import style
from sumsift.report.results import Results
from sumsift.storage.mlflow.receipt import Receipt
from sumsift.storage.mlflow.tracking import Record, Tracker
from sumsift.tasks.actions.evaluation import PREDICTIONS
from sumsift.tasks.build import Artifacts
from sumsift.tasks.graph import Graph
from sumsift.tasks.outcome import Outcome
from sumsift.tasks.runs import Run
from sumsift.tasks.scheduler import Scheduler

_SAMPLES, _SAMPLE_CHARACTERS = 20, 2000
_TRAINING_STATS = ("best_step", "pairs", "pairs_seen", "truncated_documents", "resumed_from_step")


class Tracking:
    """Sends each system's runs to MLflow as soon as they are whole, until MLflow fails."""

    def __init__(self, outcome: Outcome, scheduler: Scheduler) -> None:
        self._graph, self._artifacts = outcome.graph, outcome.artifacts
        self._attempt = scheduler.attempt
        self._tracker = Tracker(scheduler.store, self._graph.experiment.name)
        self._waiting = [run for runs in self._graph.runs.values() for run in runs]
        self._logged: dict[str, Run] = {}  # by MLflow's id
        self._has_failed = False  # each further run would wait for it as long

    def log_whole_runs(self) -> None:
        for run in [it for it in self._waiting if self._artifacts.keys() >= set(it.stages)]:
            if self._has_failed:
                return
            self._waiting.remove(run)
            if run_id := self._attempt(f"track/{run.label}", run.stages, partial(self._log, run)):
                self._logged[run_id] = run
            else:
                self._has_failed = True

    def log_verdicts(self, results: Results, receipt: Receipt) -> str | None:
        """The id of MLflow's experiment."""

        def mark() -> str:
            tags = {run_id: verdict_tags(run, results) for run_id, run in self._logged.items()}
            return self._tracker.mark_current(
                tags, compared_metrics(results), results.ranked, receipt
            )

        after = [self._graph.comparison]
        return None if self._has_failed else self._attempt("track/verdicts", after, mark)

    def _log(self, run: Run) -> str:
        return self._tracker.log(record_of(run, self._graph, self._artifacts))


def record_of(run: Run, graph: Graph, artifacts: Artifacts) -> Record:
    generated = artifacts[run.predictions]
    predictions = pl.read_parquet(generated.folder / PREDICTIONS)
    metrics = predictions.select(style.COLUMNS).mean().row(0, named=True)
    for name in run.scores:
        stats = artifacts[name].stats
        metrics |= stats["means"]
        metrics |= {f"undefined_{key}": count for key, count in stats["undefined"].items() if count}
    if run.validation:
        means = artifacts[run.validation].stats["means"]
        metrics |= {f"validation_{key}": mean for key, mean in means.items()}

    curve, model_key = [], None
    if origin := run.training(artifacts):
        model = artifacts[origin]
        model_key = model.key
        metrics |= {key: model.stats.get(key) for key in _TRAINING_STATS}
        if (path := model.folder / "curve.json").exists():
            curve = json.loads(path.read_bytes())
    sizes = artifacts[run.choices.size].stats if run.choices.size else {}
    curve += [{"step": at["n"], "validation_by_n": at["mean"]} for at in sizes.get("curve", [])]

    rows = read_records(shards_in([artifacts[run.rows].folder])[0]).head(_SAMPLES)
    samples = rows.select(
        "id",
        predictions["prediction"].head(rows.height),
        "summary",
        pl.col("document").str.head(_SAMPLE_CHARACTERS),
    )
    date = generated.manifest.created[:10]
    return Record(
        identity=digest_of_value([run.system, run.seed, model_key, generated.key, sizes]),
        name=f"{run.label} {date}",
        parameters=dict(_parameters(run, graph, artifacts), date=date),
        curve=curve,
        metrics={key: value for key, value in metrics.items() if value is not None},
        samples=samples.to_dict(as_series=False) if graph.experiment.log_text else None,
    )


def verdict_tags(run: Run, results: Results) -> dict[str, str]:
    """The run's verdict, as tags: it changes with the other systems, while its metrics do not."""
    evaluation = results.experiment.evaluation
    is_best = run.seed is not None and results.best_seeds.get(run.system) == run.seed
    cells = results.cells(run.system) if run.system in results.ranked else {}
    return {
        "baseline": results.experiment.baseline,
        "chosen": str(run.system == results.best).lower(),
        "best_seed": str(is_best).lower(),
        "finding": cells.get("verdict", ""),
        "difference": cells.get("difference", ""),
        "interval": cells.get("interval", ""),
        "metrics": json.dumps([each.model_dump(mode="json") for each in evaluation.metrics]),
    }


def compared_metrics(results: Results) -> list[str]:
    """The primary one, and then the first of each other metric."""
    evaluation = results.experiment.evaluation
    firsts = (metric.columns()[0] for metric in evaluation.metrics)
    return list(dict.fromkeys([evaluation.primary_column, *firsts]))


def _parameters(run: Run, graph: Graph, artifacts: Artifacts) -> Iterator[tuple[str, Any]]:
    experiment = graph.experiment
    yield "system", run.system
    yield "seed", "none" if run.seed is None else run.seed
    yield "split", experiment.evaluation.split
    yield "data.evaluated", artifacts[run.rows].manifest.digest
    if run.choices.size:
        yield "chosen_n", run.choices.chosen_size(artifacts)
    if origin := run.training(artifacts):
        for role, digests in artifacts[origin].manifest.recipe.inputs.items():
            yield f"data.{role}", digests[0] if len(digests) == 1 else digest_of_value(digests)
        yield from (item for item in artifacts[origin].stats.items() if item[0] == "sentences")
    if (system := experiment.systems.get(run.system)) and not system.predictions:
        yield "train_on", ", then ".join(" + ".join(phase) for phase in system.train_on)
        own = system.model_dump(mode="json", by_alias=True, exclude={"train_on"}, exclude_none=True)
        yield from flattened(own)
        model = run.choices.chosen_model(experiment.options_of(run.system), artifacts)
        yield from flattened(model.model_dump(mode="json"), "model.")
        for name in set(system.sources) & set(experiment.selections):
            # MLflow refuses a plus sign in a key.
            prefix = f"selection.{name.replace('+', '_')}."
            yield from flattened(experiment.selections[name].model_dump(mode="json"), prefix)
