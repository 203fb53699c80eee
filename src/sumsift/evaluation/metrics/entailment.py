"""Natural language inference (NLI): whether a document entails its summary."""

from collections.abc import Sequence
from typing import ClassVar

import polars as pl
from pydantic import Field

from sumsift.core.errors import InputError
from sumsift.evaluation.metric import Metric, spread, with_words
from sumsift.evaluation.metrics.inference import InferenceModel, Precision
from sumsift.networks.pretrained import ModelName

_NAMES_OF_ENTAILMENT = {"entailment", "entailed", "entails", "supports", "supported"}
_NAMES_OF_CONTRADICTION = {"contradiction", "contradicted", "contradicts", "refutes", "refuted"}


class Entailment(Metric):
    """The probability that the document entails the whole summary, as the paper measures it."""

    model: ModelName = "FacebookAI/roberta-large-mnli"
    max_tokens: int = Field(512, ge=8)
    """For document and summary together, and never more than the model takes."""

    precision: Precision = "float32"

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "sentence tags are no words"

    def columns(self) -> list[str]:
        return ["entailment", "entailed"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        pairs = with_words(rows, "document", "prediction")
        nli = NliModel(self.model, self.precision, self.max_tokens)
        scores = nli.classify(pairs["document"].to_list(), pairs["prediction"].to_list())
        return spread(scores.select(*self.columns(), pairs["row"]), rows)


class NliModel(InferenceModel):
    """A classifier that tells whether a premise entails a hypothesis."""

    auto_class = "AutoModelForSequenceClassification"

    def __init__(
        self, name: str, precision: Precision, max_tokens: int | None = None, temperature: float = 1
    ) -> None:
        super().__init__(name, precision)
        self.limit = min(max_tokens or self.max_tokens, self.max_tokens)
        self.temperature = temperature
        labels: dict[int, str] = self.model.config.id2label
        found = [index for index, label in labels.items() if label.lower() in _NAMES_OF_ENTAILMENT]
        if len(found) != 1 or len(labels) < 2:
            raise InputError(
                f"the model '{name}' has the labels {', '.join(labels.values())}. Name a model for "
                "inference (NLI), whose config.json has 'entailment' and its opposite in id2label."
            )
        self.label = found[0]
        against = (n for n, label in labels.items() if label.lower() in _NAMES_OF_CONTRADICTION)
        self._against = next(against, None)

    def classify(self, premises: Sequence[str], hypotheses: Sequence[str]) -> pl.DataFrame:
        """The probabilities `entailment` and `contradiction`, and whether it is `entailed`.

        Only premises are truncated. All are null where the hypothesis leaves no room for one, and
        `contradiction` is where the model has no such label.
        """
        room = self.limit - self.tokeniser.num_special_tokens_to_add(pair=True)
        sizes = list(zip(self.lengths(premises), self.lengths(hypotheses), strict=True))
        fitting = [index for index, (_, hypothesis) in enumerate(sizes) if hypothesis < room]
        pairs = [(premises[index], hypotheses[index]) for index in fitting]
        lengths = [min(sum(sizes[index]), room) for index in fitting]
        found = dict(zip(fitting, self.in_batches(self._run, pairs, lengths, "pairs"), strict=True))
        return pl.DataFrame(
            [found.get(index, (None, None, None)) for index in range(len(sizes))],
            schema=dict.fromkeys(["entailment", "contradiction", "entailed"], pl.Float64),
            orient="row",
        )

    def _run(self, pairs: list[tuple[str, str]]) -> list[tuple[float, float | None, float]]:
        premises, hypotheses = zip(*pairs, strict=True)
        batch = self.encode(premises, hypotheses, truncation="only_first", max_length=self.limit)
        logits = self.model(**batch).logits.float() / self.temperature
        rows = logits.softmax(-1).tolist()  # pairs × labels
        own, against = self.label, self._against
        return [
            (p[own], None if against is None else p[against], float(p[own] == max(p))) for p in rows
        ]
