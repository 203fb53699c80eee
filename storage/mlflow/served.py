"""What MLflow runs when it loads a registered model. This file is copied into each version."""

from functools import partial
from pathlib import Path

from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from sumsift.inference.reranking import load_exported
from sumsift.models.saved import exported_decode


class ServedModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        folder = Path(context.artifacts["model"])
        decode = exported_decode(folder)  # first, since it checks the files
        self._summarise = partial(load_exported(folder).summarise, decode=decode)

    def predict(self, model_input: list[str]) -> list[str]:  # type: ignore[override]
        """A blank document gets an empty summary."""
        summaries = iter(self._summarise([text for text in model_input if text.strip()]))
        return [next(summaries) if text.strip() else "" for text in model_input]


set_model(ServedModel())
