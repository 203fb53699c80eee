"""MLflow: one flat run for each system and seed. Logging a run again adds only what is new."""

import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from sumsift.errors import InputError
from sumsift.storage.locations import ARTIFACTS, follow_move, tracking_uri

_IDENTITY = "sumsift.identity"


@dataclass(frozen=True)
class Record:
    identity: str  # equal for two records of the same predictions
    name: str
    parameters: Mapping[str, Any]
    curve: Sequence[Mapping[str, Any]]  # each point has `step`, and figures by name
    metrics: Mapping[str, float]
    samples: Mapping[str, list[Any]]  # columns of a table


class Tracker:
    def __init__(self, home: Path, experiment: str) -> None:
        # A server that is down is reported in seconds, not after MLflow's minutes of retries.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        home.mkdir(parents=True, exist_ok=True)
        self._home = home
        self._embedded = not os.environ.get("MLFLOW_TRACKING_URI")
        with self._alone():
            self._client = MlflowClient(tracking_uri(home))
            self._experiment = self._open(experiment)
            follow_move(home)

    def log(self, record: Record) -> str:
        """The id of the run that holds the record."""
        with self._alone():
            run = self._finished(record.identity) or self._create(record)
            new = {
                name: value
                for name, value in record.metrics.items()
                if run.data.metrics.get(name) != value
            }
            self._client.log_batch(run.info.run_id, metrics=_points([{"step": 0, **new}]))
            return str(run.info.run_id)

    def mark_current(self, tags: Mapping[str, Mapping[str, str]]) -> None:
        """Tag these runs, by id, as the latest comparison. Earlier ones keep their figures."""
        with self._alone():
            for run in self._search("tags.current = 'true'"):
                if run.info.run_id not in tags:
                    self._client.set_tag(run.info.run_id, "current", "false")
            for run_id, given in tags.items():
                all_tags = [RunTag(*tag) for tag in {**given, "current": "true"}.items()]
                self._client.log_batch(run_id, tags=all_tags)

    def _open(self, name: str) -> str:
        found = self._client.get_experiment_by_name(name)
        if found is None:
            location = (self._home / ARTIFACTS).as_uri() if self._embedded else None
            return self._client.create_experiment(name, location)
        if found.lifecycle_stage != "active":
            raise InputError(
                f"the MLflow experiment '{name}' was deleted, and MLflow keeps its name taken. "
                "Restore it there, or give this experiment another name."
            )
        return str(found.experiment_id)

    def _finished(self, identity: str) -> Run | None:
        runs = self._search(f"tags.`{_IDENTITY}` = '{identity}'")
        for run in runs:
            if run.info.status != "FINISHED":  # its logging was cut off
                self._client.delete_run(run.info.run_id)
        return next((run for run in runs if run.info.status == "FINISHED"), None)

    def _create(self, record: Record) -> Run:
        run = self._client.create_run(
            self._experiment, tags={_IDENTITY: record.identity}, run_name=record.name
        )
        run_id = run.info.run_id
        parameters = [Param(name, str(value)) for name, value in record.parameters.items()]
        self._client.log_batch(run_id, metrics=_points(record.curve), params=parameters)
        self._client.log_table(run_id, dict(record.samples), "predictions.json")
        self._client.set_terminated(run_id)
        return run

    def _search(self, condition: str) -> list[Run]:
        return list(self._client.search_runs([self._experiment], condition))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two runs at once would both migrate a new database, and both log the same record."""
        try:
            with FileLock(self._home / "mlflow.lock"):
                yield
        except MlflowException as error:
            if self._embedded:
                raise
            # MLflow's own message may quote the address, with a password in it.
            raise InputError(
                f"MLflow at MLFLOW_TRACKING_URI gave no usable answer ({error.error_code}). "
                "Check the address and its server, or unset it to track in SUMSIFT_HOME."
            ) from None


def _points(curve: Sequence[Mapping[str, Any]]) -> list[Metric]:
    now = int(time.time() * 1000)
    return [
        Metric(name, value, now, point["step"])
        for point in curve
        for name, value in point.items()
        if name != "step" and value is not None
    ]
