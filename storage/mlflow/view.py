"""The saved view that opens MLflow on the comparison of an experiment's systems."""

import json
from collections.abc import Sequence
from urllib.parse import urlsplit

_NAME = "comparison"
TAG = f"mlflow.sharedViewState.{_NAME}"
CURRENT = "tags.current = 'true'"


def comparison(metrics: Sequence[str]) -> str:
    """The runs of the latest comparison, best first by the first metric."""
    columns = [f"metrics.`{name}`" for name in metrics]
    view = {
        "searchFilter": CURRENT,
        "orderByKey": columns[0],
        "orderByAsc": False,
        "selectedColumns": [*columns, "tags.`verdict`", "tags.`difference`"],
        "runsHiddenMode": "SHOW_ALL",
    }
    return json.dumps(view)


def link(server: str, experiment_id: str) -> str:
    parts = urlsplit(server)
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    # Without workflowType, MLflow opens on its pages for tracing.
    query = f"workflowType=machine_learning&viewStateShareKey={_NAME}"
    return f"{address}/#/experiments/{experiment_id}/runs?{query}"
