"""Fluency as pseudo-log-likelihood (Salazar et al. 2020)."""

from typing import ClassVar

import polars as pl
from pydantic import Field

from sumsift import progress
from sumsift.evaluation.metric import Metric
from sumsift.evaluation.metrics.precision import Precision
from sumsift.evaluation.metrics.rows import spread, with_text
from sumsift.pretrained import ModelName


class Pll(Metric):
    """The mean log-probability of a summary's tokens, each masked in turn."""

    model: ModelName = "google-bert/bert-base-cased"
    max_tokens: int = Field(512, ge=8)
    """A longer summary is read in equal parts. Never more than the model takes."""

    precision: Precision = "float32"

    needs_document: ClassVar[bool] = False

    def columns(self) -> list[str]:
        return ["pll"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        from sumsift.evaluation.metrics.masking import MaskedModel

        model = MaskedModel(self.model, self.precision, self.max_tokens)
        texts = with_text(rows, "prediction")
        means = []
        with progress.bar("rows", texts.height) as advance:
            for text in texts["prediction"]:
                found = model.log_probabilities(text)
                means.append(sum(found) / len(found) if found else None)
                advance(1)
        return spread(pl.DataFrame([texts["row"], pl.Series("pll", means, pl.Float64)]), rows)
