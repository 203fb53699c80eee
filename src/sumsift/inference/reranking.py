"""Choosing one of several candidate summaries, by their agreement and by a metric.

Agreement is minimum Bayes risk decoding: the model's samples stand in for the unknown reference,
and the candidate that shares most words and word pairs with them is taken.
"""

import logging
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    model_validator,
)

from sumsift.core.settings import Settings
from sumsift.evaluation.metric import Metric
from sumsift.evaluation.metrics.faithfulness import Faithfulness, can_judge
from sumsift.evaluation.metrics.inference import keeping_models
from sumsift.inference.trained import load_trained
from sumsift.models.base import Summariser
from sumsift.models.decoding import Decode
from sumsift.models.saved import reading, write_fields
from sumsift.text.ngrams import ngrams
from sumsift.text.words import WordTokeniser

FILE, JUDGE = "reranking.json", "judge-"
# What a setting means that stored settings lack: sumsift 0.1 left these defaults out.
UNSTORED: dict[str, Any] = {"metric": None, "weight": 1.0, "shortlist": 4, "enough": None}

_Grams = Counter[tuple[str, ...]]

log = logging.getLogger(__name__)


def _by_metric(for_faithfulness: float, otherwise: float | None) -> Any:
    """A default that was tuned on the scale of `faithfulness`, and does not suit other metrics."""

    def default(settings: dict[str, Any]) -> float | None:
        return for_faithfulness if isinstance(settings.get("metric"), Faithfulness) else otherwise

    return Field(default_factory=default)


class RerankSettings(Settings):
    """The first candidate is the summary that the model would write anyway."""

    candidates: int = Field(default=16, ge=2, le=128)
    recall_weight: PositiveFloat = 1.0  # the F-score's beta: a higher one favours length
    metric: SerializeAsAny[Metric] | None = Faithfulness()  # agreement alone is less faithful
    weight: NonNegativeFloat = _by_metric(1.5, 1.0)  # of the metric, beside agreement from 0 to 1
    shortlist: PositiveInt = _by_metric(8, 4)  # the metric scores these, and the first candidate
    enough: float | None = _by_metric(0.7, None)  # a higher value of the metric counts as this one

    @model_validator(mode="after")
    def _needs_no_reference(self) -> Self:
        if self.metric and self.metric.needs_summary:
            raise ValueError(f"'{self.metric.kind}' needs a reference. Try 'faithfulness'.")
        return self

    def choose(self, documents: Sequence[str], candidates: Sequence[Sequence[str]]) -> list[str]:
        """The best candidate for each document. Of equals it takes the earliest."""
        ranked = list(map(self._shortlisted, candidates))
        chosen = [own[0][0] for own in ranked]
        if not (self.metric and (judged := _within_reach(self.metric, documents))):
            return chosen
        rows = pl.DataFrame(
            [
                (n, place, documents[n], *scored)
                for n in judged
                for place, scored in enumerate(ranked[n])
            ],
            schema=["row", "place", "document", "prediction", "agreement"],
            orient="row",
        )
        with keeping_models():
            for n, best in self._best_by(self.metric, rows)["row", "prediction"].iter_rows():
                chosen[n] = best
        return chosen

    def _best_by(self, metric: Metric, waiting: pl.DataFrame) -> pl.DataFrame:
        """Each document's candidate with the highest merit.

        With `enough`, a merit has a ceiling. So candidates are scored in growing rounds, and those
        that can no longer win are never scored.
        """
        merit = pl.col("agreement") + self.weight * pl.col("value").clip(upper_bound=self.enough)
        best = waiting.clear().with_columns(merit=pl.lit(None, pl.Float64))
        places = waiting.height if self.enough is None else 1
        while waiting.height:
            is_due = pl.col("place") < places
            rows, waiting = waiting.filter(is_due), waiting.remove(is_due)
            values = metric.score(rows["document", "prediction"])[metric.columns()[0]]
            rows = rows.with_columns(value=values.cast(pl.Float64).fill_nan(None))
            best = pl.concat([best, rows.with_columns(merit=merit).drop("value")])
            best = best.sort("row", -pl.col("merit"), "place", nulls_last=True)
            best = best.unique("row", keep="first", maintain_order=True)
            ceiling = pl.col("agreement") + self.weight * (self.enough or 0)
            to_beat = pl.col("row").replace_strict(best["row"], best["merit"])
            waiting, places = waiting.remove(ceiling <= to_beat), 2 * places + 1
        return best

    def _shortlisted(self, candidates: Sequence[str]) -> list[tuple[str, float]]:
        """The first always stays: a beam search is often more faithful than any sample."""
        ranked = enumerate(agreement(candidates, self.recall_weight))
        return [it for rank, it in ranked if rank < self.shortlist or it[0] == candidates[0]]


def _within_reach(metric: Metric, documents: Sequence[str]) -> list[int]:
    """The numbers of the documents that the metric can judge."""
    english = [n for n, text in enumerate(documents) if can_judge(metric, text)]
    if others := len(documents) - len(english):
        log.info("Documents that are not in English are reranked by agreement alone: %d.", others)
    return english


def agreement(candidates: Sequence[str], beta: float = 1) -> list[tuple[str, float]]:
    """Each distinct candidate with its mean overlap with all of them, best first."""
    times = Counter(candidates)
    words = [[w for w in own if w[0].isalnum()] for own in WordTokeniser().split(list(times))]
    overlaps = []
    for n in (1, 2):
        grams = [Counter(ngrams(own, n)) for own in words]
        overlaps.append([[_f_score(a, b, beta) for b in grams] for a in grams])
    means = np.mean(overlaps, axis=0) @ np.array(list(times.values())) / len(candidates)
    return sorted(zip(times, means.tolist(), strict=True), key=lambda scored: -scored[1])


def _f_score(own: _Grams, reference: _Grams, beta: float) -> float:
    shared = (own & reference).total()
    if not shared:
        return 0.0
    return (1 + beta**2) * shared / (own.total() + beta**2 * reference.total())


@dataclass(frozen=True)
class Reranked(Summariser):
    """An exported model together with its reranking."""

    model: Summariser
    rerank: RerankSettings

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        return self.improve(documents, decode, self.model.summarise(documents, decode))

    def improve(self, documents: Sequence[str], decode: Decode, own: Sequence[str]) -> list[str]:
        """The best of each summary that the model wrote, and its further candidates."""
        others = self.model.candidates(documents, decode, self.rerank.candidates - 1)
        return self.rerank.choose(documents, [[a, *b] for a, b in zip(own, others, strict=True)])

    def problems(self, documents: Sequence[str], decode: Decode) -> list[str | None]:
        return self.model.problems(documents, decode)

    def unknown_characters(self, documents: Sequence[str]) -> list[str]:
        return self.model.unknown_characters(documents)

    def input_stats(self, documents: Sequence[str]) -> dict[str, Any]:
        return self.model.input_stats(documents)


def save_reranking(folder: Path, rerank: RerankSettings) -> None:
    """A metric's local models are copied along, so that the export needs and names no path."""
    copies: dict[str, str] = {}

    def portable(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: portable(item) for key, item in value.items()}
        if not (isinstance(value, str) and os.path.isfile(f"{value}/config.json")):  # noqa: PTH113
            return value
        if value not in copies:
            copies[value] = f"./{JUDGE}{len(copies) + 1}"
            shutil.copytree(value, folder / copies[value], ignore=shutil.ignore_patterns(".*"))
        return copies[value]

    write_fields(folder / FILE, rerank=portable(rerank.model_dump(mode="json")))


def load_exported(folder: Path) -> Summariser:
    """The model in `folder`, with its reranking if it was exported with one."""
    model = load_trained(folder)
    if not (folder / FILE).exists():
        return model
    with reading(folder / FILE) as fields:
        return Reranked(model, stored_reranking(fields["rerank"], folder))


def stored_reranking(stored: dict[str, Any], folder: Path | None = None) -> RerankSettings:
    return RerankSettings.model_validate(UNSTORED | stored, context={"folder": folder})
