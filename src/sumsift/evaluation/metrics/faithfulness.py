"""Each sentence of a summary, checked against its best evidence anywhere in the document."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import polars as pl
from pydantic import model_validator

from sumsift.evaluation.metric import spread, with_words
from sumsift.evaluation.metrics.evidence import Evidence, passages, plain_words
from sumsift.evaluation.metrics.support import SupportMetric, copied

# Chosen with benchmarks/calibration.py, which reads none of the labels that the docs report on.
_CONTRADICTION = 1.5  # the power of the chance that there is none
_CALIBRATION = 0.6  # the power that puts the best threshold near 0.5

_MEAN_EVIDENCE_WORDS = 120


class Faithfulness(SupportMetric):
    """Entailment and copying fail differently: one overlooks a swapped name, one a paraphrase."""

    formula: Literal["calibrated", "mean"] = "calibrated"

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "copying hides no false fact; `formula: mean` is the earlier one"

    @model_validator(mode="before")
    @classmethod
    def _evidence_of_the_formula(cls, given: Any) -> Any:
        is_mean = isinstance(given, Mapping) and given.get("formula") == "mean"
        return {"evidence_words": _MEAN_EVIDENCE_WORDS, **given} if is_mean else given

    def columns(self) -> list[str]:
        return ["faithfulness", "faithfulness_entailment"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        pairs = with_words(rows, "document", "prediction")
        entailment, facts = pl.col("entailment"), pl.col("facts")
        support = (entailment + pl.col("copied")) / 2
        if self.formula == "mean":
            sentences, overall = self._judged_as_written(pairs), support.mean()
        else:
            support = (pl.col("consistent") ** _CONTRADICTION * support * facts) ** _CALIBRATION
            # Copying counts only where the judge can tell it from a contradiction.
            support = support.fill_null(entailment * facts)
            sentences, overall = self.judged(pairs), (support.min() * support.mean()).sqrt()
        scores = sentences.group_by("row").agg(
            faithfulness=overall,
            faithfulness_entailment=entailment.mean(),
            least_supported=pl.col("sentence").get(support.arg_min()),
        )
        return spread(scores, rows)

    def _judged_as_written(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Each sentence alone, with its list mark."""
        found = []
        for row, document, prediction in pairs.iter_rows():
            words, evidence = plain_words(document), Evidence(document, self.evidence_words)
            for sentence in passages(prediction, self.evidence_words):
                found.append((row, sentence, evidence.best_for(sentence), copied(sentence, words)))
        schema = {"row": pl.get_index_type(), "sentence": pl.String(), "evidence": pl.String()}
        claims = pl.DataFrame(found, schema | {"copied": pl.Float64()}, orient="row")
        answers = self._ask(claims["evidence", "sentence"])
        return claims.hstack(answers).filter(pl.col("entailment").is_not_null().all().over("row"))
