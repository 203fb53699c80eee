"""What MLflow runs when it loads a registered model. This file is copied into each version."""

from pathlib import Path

from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from sumsift.inference.exported import ExportedModel, as_read


class ServedModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self._model = ExportedModel.load(Path(context.artifacts["model"]))

    def predict(self, model_input: list[str]) -> list[str]:  # type: ignore[override]
        """A blank document gets an empty summary. One that gets none fails the call."""
        written = self._model.write(list(map(as_read, model_input)))
        for row, (summary, problem) in enumerate(written, 1):
            if problem and not summary:
                raise RuntimeError(f"document {row} got no summary ({problem}).")
        return [each.summary or "" for each in written]


set_model(ServedModel())
