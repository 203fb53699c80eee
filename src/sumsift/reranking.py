"""Choosing one of several candidate summaries, by their agreement and by a metric.

Agreement is minimum Bayes risk decoding: the model's samples stand in for the unknown reference,
and the candidate that shares most words and word pairs with them is taken.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeFloat, PositiveFloat, SerializeAsAny, model_validator

from sumsift.evaluation.metric import Metric
from sumsift.evaluation.metrics.inference import keeping_models
from sumsift.models.base import Summariser
from sumsift.models.decoding import Decode
from sumsift.models.saved import reading, write_fields
from sumsift.passages import load_trained
from sumsift.settings import Settings, added
from sumsift.text.ngrams import ngrams
from sumsift.text.words import WordTokeniser

FILE = "reranking.json"

_Grams = Counter[tuple[str, ...]]


class Rerank(Settings):
    """The first candidate is the summary that the model would write anyway."""

    candidates: int = Field(default=16, ge=2, le=128)
    recall_weight: PositiveFloat = added(1.0)  # the F-score's beta: a higher one favours length
    metric: SerializeAsAny[Metric] | None = None
    weight: NonNegativeFloat = 1.0  # of the metric, beside an agreement from 0 to 1
    shortlist: int = Field(default=4, ge=1)  # the metric scores these, and the first candidate
    enough: float | None = added(None)  # a higher value of the metric counts as this one

    @model_validator(mode="after")
    def _needs_no_reference(self) -> Self:
        if self.metric and self.metric.needs_summary:
            raise ValueError(f"'{self.metric.kind}' needs a reference. Try 'faithfulness'.")
        return self

    def choose(self, documents: Sequence[str], candidates: Sequence[Sequence[str]]) -> list[str]:
        """The best candidate for each document. Of equals it takes the earliest."""
        ranked = list(map(self._shortlisted, candidates))
        if not (self.metric and ranked):
            return [own[0][0] for own in ranked]
        rows = pl.DataFrame(
            [
                (n, place, documents[n], *scored)
                for n, own in enumerate(ranked)
                for place, scored in enumerate(own)
            ],
            schema=["row", "place", "document", "prediction", "agreement"],
            orient="row",
        )
        with keeping_models():
            return self._best_by(self.metric, rows)["prediction"].to_list()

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
    return shared and (1 + beta**2) * shared / (own.total() + beta**2 * reference.total())


@dataclass(frozen=True)
class Reranked(Summariser):
    """An exported model together with its reranking."""

    model: Summariser
    rerank: Rerank

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        return self.improve(documents, decode, self.model.summarise(documents, decode))

    def improve(self, documents: Sequence[str], decode: Decode, own: Sequence[str]) -> list[str]:
        """The best of each summary that the model wrote, and its further candidates."""
        others = self.model.candidates(documents, decode, self.rerank.candidates - 1)
        return self.rerank.choose(documents, [[a, *b] for a, b in zip(own, others, strict=True)])

    def problems(self, documents: Sequence[str], decode: Decode) -> list[str | None]:
        return self.model.problems(documents, decode)

    def input_stats(self, documents: Sequence[str]) -> dict[str, Any]:
        return self.model.input_stats(documents)


def save_reranking(folder: Path, rerank: Rerank) -> None:
    write_fields(folder / FILE, rerank=rerank.model_dump(mode="json"))


def load_exported(folder: Path) -> Summariser:
    """The model in `folder`, with its reranking if it was exported with one."""
    model = load_trained(folder)
    if not (folder / FILE).exists():
        return model
    with reading(folder / FILE) as fields:
        return Reranked(model, Rerank.model_validate(fields["rerank"]))
