"""What MLflow runs when it loads a registered model. This file is copied into each version."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from sumsift.models import lead
from sumsift.summarising import exported_decode
from sumsift.text.sentences import sentences
from sumsift.text.words import WordTokeniser


class Summariser(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self._summarise = _load(Path(context.artifacts["model"]))

    def predict(self, model_input: list[str]) -> list[str]:  # type: ignore[override]
        """A blank document gets an empty summary."""
        summaries = iter(self._summarise([text for text in model_input if text.strip()]))
        return [next(summaries) if text.strip() else "" for text in model_input]


def _load(folder: Path) -> Callable[[Sequence[str]], list[str]]:
    """Unlike `summarise`, it reads the weights once, not for each request."""
    decode = exported_decode(folder)
    if (folder / lead.FILE).exists():
        first = lead.Lead.load(folder)
        return lambda documents: [first.summarise(sentences(text)) for text in documents]

    from sumsift.models.device import choose_device
    from sumsift.models.pointer_generator.summariser import PointerGeneratorSummariser
    from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

    if Seq2SeqSummariser.holds(folder):
        return partial(Seq2SeqSummariser.load(folder, choose_device()).summarise, decode=decode)
    pointer = PointerGeneratorSummariser.load(folder, WordTokeniser(), choose_device())
    return partial(pointer.summarise, decode=decode)


set_model(Summariser())
