"""MLflow: one flat run for each system and seed. Logging a run again adds only what is new."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from sumsift.storage.mlflow import view
from sumsift.storage.mlflow.client import connected, experiment_id
from sumsift.storage.store import Store

_IDENTITY, _SAMPLES = "sumsift.identity", "predictions.json"
_LONGEST_LOGGING_MS = 600_000


@dataclass(frozen=True)
class Record:
    identity: str  # equal for two records of the same predictions
    name: str
    parameters: Mapping[str, Any]
    curve: Sequence[Mapping[str, Any]]  # each point has `step`, and figures by name
    metrics: Mapping[str, float]
    samples: Mapping[str, list[Any]] | None  # columns of a table; None keeps text out of MLflow


@dataclass(frozen=True)
class Tracker:
    store: Store
    experiment: str

    def open(self) -> str:
        """The experiment's id."""
        with self._alone() as (_, experiment):
            return experiment

    def log(self, record: Record) -> str:
        """The id of the run that holds the record."""
        with self._alone() as (client, experiment):
            same = client.search_runs([experiment], f"tags.`{_IDENTITY}` = '{record.identity}'")
            whole = [run for run in same if run.info.status == "FINISHED"]
            _discard(client, [run for run in same if run not in whole])
            run = whole[0] if whole else _create(client, experiment, record)
            new = {
                n: value for n, value in record.metrics.items() if run.data.metrics.get(n) != value
            }
            client.log_batch(run.info.run_id, metrics=_points([{"step": 0, **new}]))
            _set_samples(client, run, record.samples)
            if not whole:
                client.set_terminated(run.info.run_id)
            return str(run.info.run_id)

    def mark_current(self, tags: Mapping[str, Mapping[str, str]], metrics: Sequence[str]) -> str:
        """Tag these runs, by id, as the latest comparison. Returns the experiment's id."""
        with self._alone() as (client, experiment):
            for run in client.search_runs([experiment], view.CURRENT):
                if run.info.run_id not in tags:
                    client.set_tag(run.info.run_id, "current", "false")
            for run_id, given in tags.items():
                all_tags = [RunTag(*tag) for tag in {**given, "current": "true"}.items()]
                client.log_batch(run_id, tags=all_tags)
            client.set_experiment_tag(experiment, view.TAG, view.comparison(metrics))

            # Younger ones may be in the hands of a run with another store.
            old = f"start_time < {_now() - _LONGEST_LOGGING_MS}"
            cut_off = f"tags.`{_IDENTITY}` != '' and status = 'RUNNING' and {old}"
            _discard(client, client.search_runs([experiment], cut_off))
            return experiment

    @contextmanager
    def _alone(self) -> Iterator[tuple[MlflowClient, str]]:
        """Two runs at once, on any machines that share the store, would log the same record."""
        with self.store.backend.locked("tracking"), connected(self.store.home) as client:
            yield client, experiment_id(client, self.experiment, self.store.home)


def _create(client: MlflowClient, experiment: str, record: Record) -> Run:
    run = client.create_run(experiment, tags={_IDENTITY: record.identity}, run_name=record.name)
    parameters = [Param(name, str(value)) for name, value in record.parameters.items()]
    client.log_batch(run.info.run_id, metrics=_points(record.curve), params=parameters)
    return run


def _discard(client: MlflowClient, cut_off: Sequence[Run]) -> None:
    for run in cut_off:
        client.set_terminated(run.info.run_id, "KILLED")
        client.delete_run(run.info.run_id)


def _set_samples(client: MlflowClient, run: Run, samples: Mapping[str, list[Any]] | None) -> None:
    is_there = any(file.path == _SAMPLES for file in client.list_artifacts(run.info.run_id))
    if samples and not is_there:
        client.log_table(run.info.run_id, dict(samples), _SAMPLES)
    if is_there and not samples:
        files = get_artifact_repository(run.info.artifact_uri, tracking_uri=client.tracking_uri)
        files.delete_artifacts(_SAMPLES)


def _points(curve: Sequence[Mapping[str, Any]]) -> list[Metric]:
    now = _now()
    return [
        Metric(name, value, now, point["step"])
        for point in curve
        for name, value in point.items()
        if name != "step" and value is not None
    ]


def _now() -> int:
    return int(time.time() * 1000)
