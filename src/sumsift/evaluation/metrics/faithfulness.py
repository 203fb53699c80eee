"""Each sentence of a summary, checked against its best evidence anywhere in the document."""

import logging
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import polars as pl
from pydantic import Field, model_validator

from sumsift.evaluation.language import is_other_language
from sumsift.evaluation.metric import Metric, spread, with_words
from sumsift.evaluation.metrics.support import NLI_MODEL, SupportMetric
from sumsift.networks.pretrained import ModelName

# A logistic model of a sentence's support, with its threshold at 0.5. It is rounded from a fit
# to the sets of benchmarks/calibration.py, which hold none of the labels that the docs report on.
_INTERCEPT, _ENTAILMENT, _CONSISTENCY, _OVERLAP, _FACTS = -1.0, 0.3, 0.2, 1.2, 1.2
_SUREST = 1e-4

log = logging.getLogger(__name__)


class Faithfulness(SupportMetric):
    """Entailment and overlap fail differently: one overlooks a swapped name, one a paraphrase."""

    second_model: ModelName | None = None
    """It reads all the evidence in place of `model`, which then reads only the best half."""

    evidence_words: int = Field(120, ge=8)

    version: ClassVar[int] = 5
    version_note: ClassVar[str] = "one judge; figures are compared by value, and tables by cell"

    @model_validator(mode="before")
    @classmethod
    def _without_formula(cls, given: Any) -> Any:
        """Stored experiment files and exports may spell this setting of sumsift 0.1."""
        if not isinstance(given, Mapping):
            return given
        settings = dict(given)
        if settings.pop("formula", "calibrated") != "calibrated":
            log.warning("`formula` is ignored, since `faithfulness` has only one. Delete the key.")
        return settings

    @model_validator(mode="after")
    def _second_model_is_used(self) -> Self:
        if self.second_model and self.judge:
            raise ValueError("`second_model` does not go with `judge`. Give one of them.")
        return self

    def columns(self) -> list[str]:
        return ["faithfulness", "faithfulness_entailment"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        return of_summaries(self.support(with_words(rows, "document", "prediction")), rows)

    def support(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """What `judged` gives, with the chance that each sentence is true as its `support`."""
        # Overlap counts only where the judge can tell it from a contradiction.
        support = _calibrated().fill_null(pl.col("entailment") * pl.col("facts"))
        return self.judged(pairs).with_columns(support=support * pl.col("placement"))

    def _chances(self, found: pl.DataFrame) -> pl.DataFrame:
        if self.model != NLI_MODEL and not self.second_model:
            return super()._chances(found)
        # With little evidence the default model finds more errors, and with all of it more support.
        half, whole = found.select(evidence="narrow_evidence"), found.select("evidence")
        half, whole = (each.with_columns(found["claim"]) for each in (half, whole))
        if self.second_model:
            first, second = self._ask(half, self.model), self._ask(whole, self.second_model)
        else:  # in one call, since for a short document the two are the same
            both = self._ask(pl.concat([half, whole]), self.model)
            first, second = both.head(found.height), both.tail(found.height)
        return first.with_columns(entailment=(first["entailment"] + second["entailment"]) / 2)


def of_summaries(sentences: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Each row's scores, from the `support` of its sentences."""
    support = pl.col("support")
    scores = sentences.group_by("row").agg(
        faithfulness=(support.min() * support.mean()).sqrt(),
        faithfulness_entailment=pl.mean("entailment"),
        least_supported=pl.col("sentence").get(support.arg_min()),
    )
    return spread(scores, rows)


def can_judge(metric: Metric, document: str) -> bool:
    """The default model of `faithfulness` reads only English."""
    is_for_english = isinstance(metric, Faithfulness) and metric.model == NLI_MODEL
    return not (is_for_english and is_other_language(pl.Series([document])))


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
