"""Each sentence of a summary, checked against its best evidence anywhere in the document."""

from collections.abc import Iterator
from typing import ClassVar

import polars as pl
from pydantic import Field, PositiveFloat

from sumsift.evaluation.metric import Metric, spread, with_words
from sumsift.evaluation.metrics.entailment import NliModel
from sumsift.evaluation.metrics.evidence import Evidence, passages, plain_words
from sumsift.evaluation.metrics.inference import Precision
from sumsift.pretrained import ModelName
from sumsift.text.ngrams import coverage

_CLAIM = pl.Schema(
    {"row": pl.get_index_type(), "claim": pl.String, "evidence": pl.String, "copied": pl.Float64}
)


class Faithfulness(Metric):
    """A sentence's support is the mean of its entailment probability and its bigram coverage.

    The two fail differently: entailment overlooks a swapped name, and coverage a paraphrase.
    """

    model: ModelName = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    """Unlike MNLI alone, FEVER and ANLI teach a model to read premises of several sentences."""

    temperature: PositiveFloat = 2
    """Divides the model's logits, which are overconfident: see benchmarks/planted_errors.py."""

    evidence_words: int = Field(120, ge=8)
    """How much of the document the model reads for each sentence."""

    precision: Precision = "float32"

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "sentence tags are no words"

    def columns(self) -> list[str]:
        return ["faithfulness", "faithfulness_entailment"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        nli = NliModel(self.model, self.precision, temperature=self.temperature)
        claims = pl.DataFrame(list(self._claims(rows)), schema=_CLAIM, orient="row")
        labels = nli.classify(claims["evidence"].to_list(), claims["claim"].to_list())
        entailment = pl.col("entailment")
        support = (entailment + pl.col("copied")) / 2
        scores = (
            claims.hstack(labels)
            .filter(entailment.is_not_null().all().over("row"))
            .group_by("row")
            .agg(
                faithfulness=support.mean(),
                faithfulness_entailment=entailment.mean(),
                least_supported=pl.col("claim").get(support.arg_min()),
            )
        )
        return spread(scores, rows)

    def _claims(self, rows: pl.DataFrame) -> Iterator[tuple[int, str, str, float]]:
        for row, document, prediction in with_words(rows, "document", "prediction").iter_rows():
            document_words = plain_words(document)
            evidence = Evidence(document, self.evidence_words)
            for claim in passages(prediction, self.evidence_words):
                words = plain_words(claim)
                copied = coverage(words, document_words, n=min(2, len(words)))
                yield row, claim, evidence.best_for(claim), copied
