"""MLflow: one flat run for each system and seed. Logging a run again adds only what is new."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils import validation

from sumsift.core.files import digest_of_value
from sumsift.storage.mlflow.client import connected, experiment_id
from sumsift.storage.mlflow.receipt import Receipt
from sumsift.storage.store import Store

_IDENTITY, _SAMPLES = "sumsift.identity", "predictions.json"
_VIEW, _CURRENT = "comparison", "tags.current = 'true'"
_NAME_PIXELS, _LETTER_PIXELS = 190, 8  # of a run's name without its system's, and of a letter
_SHOWN_TAGS = {"finding": 190, "chosen": 80, "interval": 150}  # with their widths
_RUN_NAME, _CREATED = "attributes.`Run Name`", "runDateAndNestInfo"
_LONGEST_LOGGING_MS = 600_000


@dataclass(frozen=True)
class Record:
    """What is logged for one system and seed."""

    identity: str  # equal for two records of the same predictions
    name: str
    parameters: Mapping[str, Any]
    curve: Sequence[Mapping[str, Any]]  # each point has `step`, and values by name
    metrics: Mapping[str, float]
    samples: Mapping[str, list[Any]] | None  # columns of a table; None keeps text out of MLflow


@dataclass(frozen=True)
class Tracker:
    """The writer of one MLflow experiment."""

    store: Store
    experiment: str

    def open(self) -> str:
        """Create the experiment if there is none, and return its id."""
        with self._locked_client() as (_, experiment):
            return experiment

    def log(self, record: Record) -> str:
        """Log the record, and return the id of its run."""
        with self._locked_client() as (client, experiment):
            same = client.search_runs([experiment], f"tags.`{_IDENTITY}` = '{record.identity}'")
            finished = [run for run in same if run.info.status == "FINISHED"]
            _discard(client, [run for run in same if run not in finished])
            run = finished[0] if finished else _create(client, experiment, record)
            metrics = {_key(name): value for name, value in record.metrics.items()}
            new = dict(metrics.items() - run.data.metrics.items())
            client.log_batch(run.info.run_id, metrics=_points([{"step": 0, **new}]))
            _set_samples(client, run, record.samples)
            if not finished:
                client.set_terminated(run.info.run_id)
            return str(run.info.run_id)

    def mark_current(
        self,
        tags: Mapping[str, Mapping[str, str]],
        metrics: Sequence[str],
        systems: Sequence[str] = (),
        receipt: Receipt | None = None,
    ) -> str:
        """Tag these runs, by id, as the latest comparison. Returns the experiment's id."""
        with self._locked_client() as (client, experiment):
            for run in client.search_runs([experiment], _CURRENT):
                if run.info.run_id not in tags:
                    client.set_tag(run.info.run_id, "current", "false")
                elif "verdict" in run.data.tags:  # a stored one would contradict its new `finding`
                    client.delete_tag(run.info.run_id, "verdict")
            for run_id, given in tags.items():
                all_tags = [RunTag(*tag) for tag in {**given, "current": "true"}.items()]
                client.log_batch(run_id, tags=all_tags)
            view = _view(metrics, systems)
            client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{_VIEW}", view)

            # A run with another store may still be logging the younger ones.
            old = f"start_time < {_now() - _LONGEST_LOGGING_MS}"
            interrupted = f"tags.`{_IDENTITY}` != '' and status = 'RUNNING' and {old}"
            _discard(client, client.search_runs([experiment], interrupted))
            if receipt:  # under the lock, so that it covers no other run's change
                receipt.write(experiment)
            return experiment

    @contextmanager
    def _locked_client(self) -> Iterator[tuple[MlflowClient, str]]:
        """The client and the experiment's id, locked so that no two runs log the same record."""
        with self.store.backend.locked("tracking"), connected(self.store.home) as client:
            yield client, experiment_id(client, self.experiment, self.store.home)


def view_link(server: str, experiment: str) -> str:
    """The address of the saved view, without any password."""
    parts = urlsplit(server)
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    # Without workflowType, MLflow opens on its pages for tracing. Beside charts it cuts the names.
    query = f"workflowType=machine_learning&viewStateShareKey={_VIEW}&compareRunsMode=TABLE"
    return f"{address}/#/experiments/{experiment}/runs?{query}"


def _view(metrics: Sequence[str], systems: Sequence[str]) -> str:
    """The saved view: the latest comparison by system, with its verdicts and these metrics."""
    columns = [f"metrics.`{_key(name)}`" for name in metrics]
    tags = {f"tags.`{name}`": pixels for name, pixels in _SHOWN_TAGS.items()}
    longest = max(map(len, systems), default=0)
    generated = {"deleted": False, "isGenerated": False}
    charts = [
        {"uuid": f"chart-{n}", "type": "BAR", "metricKey": _key(name), "metricSectionId": _VIEW}
        | generated
        for n, name in enumerate(metrics)
    ]
    section = {"uuid": _VIEW, "name": "Comparison", "display": True, "isReordered": True}
    section |= {"columns": 1, "cardHeight": 420}
    view = {
        "searchFilter": _CURRENT,
        "orderByKey": columns[0],
        "orderByAsc": False,
        "selectedColumns": [*tags, *columns],
        "columnOrder": [_RUN_NAME, *tags, *columns, _CREATED],  # or the widths are ignored
        "columnWidths": {_RUN_NAME: _NAME_PIXELS + _LETTER_PIXELS * longest, **tags},
        "runsHiddenMode": "SHOW_ALL",
        "groupBy": {
            "aggregateFunction": "average",
            "groupByKeys": [{"mode": "param", "groupByData": "system"}],
        },
        "compareRunCharts": charts,
        "compareRunSections": [section | generated],
        "isAccordionReordered": True,
    }
    return json.dumps(view)


def _create(client: MlflowClient, experiment: str, record: Record) -> Run:
    run = client.create_run(experiment, tags={_IDENTITY: record.identity}, run_name=record.name)
    parameters = [Param(_key(name), str(value)) for name, value in record.parameters.items()]
    client.log_batch(run.info.run_id, metrics=_points(record.curve), params=parameters)
    return run


def _discard(client: MlflowClient, interrupted: Sequence[Run]) -> None:
    for run in interrupted:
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
        Metric(_key(name), value, now, point["step"])
        for point in curve
        for name, value in point.items()
        if name != "step" and value is not None
    ]


def _key(name: str) -> str:
    """The name, if MLflow accepts it. Otherwise a similar one, which a digest keeps unique."""
    key = name.replace("@", "_at_")  # as in MLflow's own precision_at_3
    is_valid = validation.validate_param_and_metric_name(key) and not validation.path_not_unique(
        key
    )
    if is_valid and len(key) <= validation.MAX_ENTITY_KEY_LENGTH:
        return key
    readable = re.sub(r"[^\w.\- ]", "_", key).lstrip(".")[:200]
    return f"{readable}-{digest_of_value(name)[:6]}"


def _now() -> int:
    return int(time.time() * 1000)
