"""Whether the document entails the whole summary, as the paper measures it."""

import polars as pl
from pydantic import Field

from sumsift.evaluation.metric import Metric
from sumsift.evaluation.metrics.precision import Precision
from sumsift.evaluation.metrics.rows import spread, with_text
from sumsift.pretrained import ModelName


class Entailment(Metric):
    model: ModelName = "FacebookAI/roberta-large-mnli"
    max_tokens: int = Field(512, ge=8)
    """For document and summary together, and never more than the model takes."""

    precision: Precision = "float32"

    def columns(self) -> list[str]:
        return ["entailment", "entailed"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        from sumsift.evaluation.metrics.nli import Judge

        pairs = with_text(rows, "document", "prediction")
        verdicts = Judge(self.model, self.precision, self.max_tokens).judge(
            pairs["document"].to_list(), pairs["prediction"].to_list()
        )
        return spread(verdicts.with_columns(pairs["row"]), rows)
