"""ROUGE as a metric."""

from typing import Any, ClassVar

import polars as pl

from sumsift.core import progress
from sumsift.evaluation.metric import Metric, without_tags
from sumsift.text.rouge import WORD, as_lines, scorer

VARIANTS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
_PARTS = {"f": "fmeasure", "p": "precision", "r": "recall"}


class Rouge(Metric):
    """F, precision and recall of each variant, against the reference with the best F."""

    version: ClassVar[int] = 3
    version_note: ClassVar[str] = "sentence tags are no words"
    runs_a_model: ClassVar[bool] = False
    needs_document: ClassVar[bool] = False
    needs_summary: ClassVar[bool] = True

    def columns(self) -> list[str]:
        return [f"{variant}_{part}" for part in _PARTS for variant in VARIANTS]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        scores = []
        with progress.bar("rows", rows.height) as advance:
            for row in rows.iter_rows(named=True):
                texts = [row["prediction"], row["summary"], *(row.get("references") or [])]
                prediction, *references = (without_tags(text or "") for text in texts)
                scores.append(_against_best(references, prediction))
                advance(1)
        return pl.DataFrame(scores, schema=dict.fromkeys(self.columns(), pl.Float64))


def _against_best(references: list[str], prediction: str) -> dict[str, Any]:
    usable = [as_lines(text) for text in references if WORD.search(text)]
    best = scorer(*VARIANTS).score_multi(usable, as_lines(prediction)) if usable else {}
    return {
        f"{variant}_{part}": getattr(best[variant], field) if best else None
        for part, field in _PARTS.items()
        for variant in VARIANTS
    }
