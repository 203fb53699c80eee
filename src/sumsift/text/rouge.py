"""The rouge-score package's scorer, on words of any script."""

import unicodedata
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import regex

from sumsift.text.scripts import apart
from sumsift.text.sentences import sentences

if TYPE_CHECKING:
    from rouge_score.rouge_scorer import RougeScorer

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")


class AnyScriptTokeniser:
    """A tokeniser that equals rouge-score's on ASCII, and keeps the letters of other scripts."""

    def __init__(self) -> None:
        from rouge_score.tokenizers import DefaultTokenizer

        self._stemmed = lru_cache(maxsize=100_000)(DefaultTokenizer(use_stemmer=True).tokenize)

    def tokenize(self, text: str) -> list[str]:
        words = WORD.findall(unicodedata.normalize("NFKC", apart(text)).lower())
        return [self._stemmed(word)[0] if word.isascii() else word for word in words]


def rouge_f(reference: str, prediction: str, variant: str = "rouge1") -> float:
    scores = scorer(variant).score(as_lines(reference), as_lines(prediction))
    return float(scores[variant].fmeasure)


def as_lines(text: str) -> str:
    """The text with one sentence on each line, as ROUGE-Lsum needs it."""
    return "\n".join(sentences(text))


@cache
def scorer(*variants: str) -> "RougeScorer":
    from rouge_score.rouge_scorer import RougeScorer  # imports NLTK, which takes a second

    return RougeScorer(variants, tokenizer=AnyScriptTokeniser())
