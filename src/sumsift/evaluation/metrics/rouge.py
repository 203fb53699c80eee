"""ROUGE, as the rouge-score package computes it, on words of any script."""

import unicodedata
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl
import regex

from sumsift import progress
from sumsift.evaluation.metric import Metric, without_tags
from sumsift.text.scripts import apart
from sumsift.text.sentences import sentences

if TYPE_CHECKING:
    from rouge_score.rouge_scorer import RougeScorer

VARIANTS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
_PARTS = {"f": "fmeasure", "p": "precision", "r": "recall"}

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")


class AnyScriptTokeniser:
    """A tokeniser that equals rouge-score's on ASCII, and keeps the letters of other scripts."""

    def __init__(self) -> None:
        from rouge_score.tokenizers import DefaultTokenizer

        self._stemmed = lru_cache(maxsize=100_000)(DefaultTokenizer(use_stemmer=True).tokenize)

    def tokenize(self, text: str) -> list[str]:
        words = _WORD.findall(unicodedata.normalize("NFKC", apart(text)).lower())
        return [self._stemmed(word)[0] if word.isascii() else word for word in words]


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


def rouge_f(reference: str, prediction: str, variant: str = "rouge1") -> float:
    scores = _scorer(variant).score(_as_lines(reference), _as_lines(prediction))
    return float(scores[variant].fmeasure)


def _against_best(references: list[str], prediction: str) -> dict[str, Any]:
    usable = [_as_lines(text) for text in references if _WORD.search(text)]
    best = _scorer(*VARIANTS).score_multi(usable, _as_lines(prediction)) if usable else {}
    return {
        f"{variant}_{part}": getattr(best[variant], field) if best else None
        for part, field in _PARTS.items()
        for variant in VARIANTS
    }


def _as_lines(text: str) -> str:
    """The text with one sentence on each line, as ROUGE-Lsum needs it."""
    return "\n".join(sentences(text))


@cache
def _scorer(*variants: str) -> "RougeScorer":
    from rouge_score.rouge_scorer import RougeScorer  # imports NLTK, which takes a second

    return RougeScorer(variants, tokenizer=AnyScriptTokeniser())
