"""Find the data that helps your summariser, and show that it does.

The names here are the whole public Python interface. Each is imported when it is first used.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Nothing phones home. The libraries read these when they are imported.
for _name, _value in {
    "DO_NOT_TRACK": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}.items():
    os.environ.setdefault(_name, _value)

if TYPE_CHECKING:
    from sumsift.api import ingest, score, select, summarize
    from sumsift.errors import InputError
    from sumsift.evaluation.metric import Metric
    from sumsift.models.base import Model, Summariser
    from sumsift.rewards.reward import Reward
    from sumsift.selection.scorer import Scorer

__all__ = [
    "InputError",
    "Metric",
    "Model",
    "Reward",
    "Scorer",
    "Summariser",
    "ingest",
    "score",
    "select",
    "summarize",
]

_MODULES = {
    "InputError": "errors",
    "Metric": "evaluation.metric",
    **dict.fromkeys(["Model", "Summariser"], "models.base"),
    "Reward": "rewards.reward",
    "Scorer": "selection.scorer",
    **dict.fromkeys(["ingest", "score", "select", "summarize"], "api"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'sumsift' has no attribute '{name}'")
    return getattr(import_module(f"sumsift.{_MODULES[name]}"), name)
