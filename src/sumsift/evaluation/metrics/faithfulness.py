"""Each sentence of a summary, checked against its best evidence anywhere in the document."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import polars as pl
from pydantic import Field, model_validator

from sumsift.evaluation.metric import spread, with_words
from sumsift.evaluation.metrics.evidence import Evidence, passages, plain_words
from sumsift.evaluation.metrics.support import NLI_MODEL, SupportMetric
from sumsift.pretrained import ModelName
from sumsift.text.ngrams import coverage

# A logistic model of a sentence's support, with its threshold at 0.5. It is rounded from a fit
# to the sets of benchmarks/calibration.py, which hold none of the labels that the docs report on.
_INTERCEPT, _ENTAILMENT, _CONSISTENCY, _OVERLAP, _FACTS = -1.0, 0.3, 0.2, 1.2, 1.2
_SUREST = 1e-4


class Faithfulness(SupportMetric):
    """Entailment and overlap fail differently: one overlooks a swapped name, one a paraphrase."""

    formula: Literal["calibrated", "mean"] = "calibrated"

    second_model: ModelName | None = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
    """It reads all the evidence, and `model` the best half: with more, that misses more errors."""

    evidence_words: int = Field(120, ge=8)

    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "copying hides no false fact; `formula: mean` is the first one"

    @model_validator(mode="before")
    @classmethod
    def _no_second_model_beside_another_first(cls, given: Any) -> Any:
        """The default one reads only English, and would dilute a model that the user chose."""
        is_alone = isinstance(given, Mapping) and (
            given.get("formula") == "mean"
            or given.get("judge")
            or given.get("model", NLI_MODEL) != NLI_MODEL
        )
        return {"second_model": None, **given} if is_alone else given

    @model_validator(mode="after")
    def _second_model_is_used(self) -> Self:
        if self.second_model and (self.judge or self.formula == "mean"):
            raise ValueError("`second_model` goes with neither `judge` nor `formula: mean`.")
        return self

    def columns(self) -> list[str]:
        return ["faithfulness", "faithfulness_entailment"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        pairs = with_words(rows, "document", "prediction")
        entailment = pl.col("entailment")
        if self.formula == "mean":
            support = (entailment + pl.col("overlap")) / 2
            sentences, overall = self._judged_as_written(pairs), support.mean()
        else:
            # Overlap counts only where the judge can tell it from a contradiction.
            support = _calibrated().fill_null(entailment * pl.col("facts"))
            sentences, overall = self.judged(pairs), (support.min() * support.mean()).sqrt()
        scores = sentences.group_by("row").agg(
            faithfulness=overall,
            faithfulness_entailment=entailment.mean(),
            least_supported=pl.col("sentence").get(support.arg_min()),
        )
        return spread(scores, rows)

    def _chances(self, found: pl.DataFrame) -> pl.DataFrame:
        if not self.second_model:
            return super()._chances(found)
        first = self._ask(found["narrow_evidence", "claim"], self.model)
        second = self._ask(found["evidence", "claim"], self.second_model)
        return first.with_columns(entailment=(first["entailment"] + second["entailment"]) / 2)

    def _judged_as_written(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Each sentence alone, with its list mark. Its overlap is in word pairs."""
        found = []
        for row, document, prediction in pairs.iter_rows():
            words, evidence = plain_words(document), Evidence(document, self.evidence_words)
            for sentence in passages(prediction, self.evidence_words):
                own = plain_words(sentence)
                copied = coverage(own, words, n=min(2, len(own)))
                found.append((row, sentence, evidence.best_for(sentence), copied))
        schema = {"row": pl.get_index_type(), "sentence": pl.String(), "evidence": pl.String()}
        claims = pl.DataFrame(found, schema | {"overlap": pl.Float64()}, orient="row")
        answers = self._ask(claims["evidence", "sentence"], self.model)
        return claims.hstack(answers).filter(pl.col("entailment").is_not_null().all().over("row"))


def _calibrated() -> pl.Expr:
    def logit(name: str) -> pl.Expr:
        chance = pl.col(name).clip(_SUREST, 1 - _SUREST)
        return (chance / (1 - chance)).log()

    total = (
        _INTERCEPT
        + _ENTAILMENT * logit("entailment")
        + _CONSISTENCY * logit("consistent")
        + _OVERLAP * pl.col("overlap")
        + _FACTS * pl.col("facts").log()
    )
    return 1 / (1 + (-total).exp())
