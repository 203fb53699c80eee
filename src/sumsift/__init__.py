"""Find the data that helps your summariser, and show that it does.

The names here are the whole public Python interface. Each is imported when it is first used.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Nothing phones home or runs remote code. The libraries read these when they are imported.
for _name, _value in {
    "DO_NOT_TRACK": "true",
    "GOMP_SPINCOUNT": "1000",  # on a busy machine, threads that spin longer starve each other
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LRU_CACHE_CAPACITY": "64",  # PyTorch's own cache in front of oneDNN's, which is below
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64",  # a kernel for each length of batch takes gigabytes
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "TORCH_DISABLE_NATIVE_JIT": "1",  # on a GPU, its Triton kernels need a C compiler
    "USE_HUB_KERNELS": "0",  # transformers would fetch native code from the hub, and run it
}.items():
    os.environ.setdefault(_name, _value)

if TYPE_CHECKING:
    from sumsift.api import export, ingest, plan, run, score, select
    from sumsift.auto.pipeline import train
    from sumsift.core.errors import InputError
    from sumsift.evaluation.metric import Metric
    from sumsift.inference.summarising import LoadedModel, load, summarize
    from sumsift.models.base import Model, Summariser
    from sumsift.rewards.reward import Reward
    from sumsift.selection.scorer import Scorer
    from sumsift.tasks.outcome import RunFailedError, RunResult

__all__ = [
    "InputError",
    "LoadedModel",
    "Metric",
    "Model",
    "Reward",
    "RunFailedError",
    "RunResult",
    "Scorer",
    "Summariser",
    "export",
    "ingest",
    "load",
    "plan",
    "run",
    "score",
    "select",
    "summarize",
    "train",
]

_MODULES = {  # of the names that are not in api.py
    "InputError": "core.errors",
    **dict.fromkeys(["LoadedModel", "load", "summarize"], "inference.summarising"),
    "Metric": "evaluation.metric",
    **dict.fromkeys(["Model", "Summariser"], "models.base"),
    "Reward": "rewards.reward",
    "RunFailedError": "tasks.outcome",
    "RunResult": "tasks.outcome",
    "Scorer": "selection.scorer",
    "train": "auto.pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sumsift' has no attribute '{name}'")
    with import_module("sumsift.core.isolation").isolated():  # importing Polars sets a variable
        return getattr(import_module(f"sumsift.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
