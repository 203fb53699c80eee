"""A rough check, without a model, of whether a document supports a sentence."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import polars as pl

from sumsift.evaluation.metric import without_tags
from sumsift.evaluation.metrics.evidence import plain_words, stem
from sumsift.text.sentences import sentences

_SAMPLE = 1000  # records
_USUAL_SHARE, _FEWEST_USES = 0.05, 3  # of the references


@dataclass(frozen=True)
class WordSupport:
    """The share of a sentence's words that its document has.

    Words that the references often add, such as "reports", are the target's style and do not count.
    """

    usual: frozenset[str] = frozenset()

    @classmethod
    def of(cls, records: pl.DataFrame) -> Self:
        pairs = records["document", "summary"].gather_every(1 + records.height // _SAMPLE).rows()
        added = Counter(it for document, own in pairs for it in _stems(own) - _stems(document))
        least = max(_FEWEST_USES, _USUAL_SHARE * len(pairs))
        return cls(frozenset(word for word, count in added.items() if count >= least))

    def shares(self, pieces: list[str], document: str) -> list[float]:
        source = _stems(document)
        counted = (_stems(piece) - (self.usual - source) for piece in pieces)
        return [len(words & source) / len(words) if words else 1.0 for words in counted]

    def weakest(self, summary: str, document: str) -> tuple[float, str]:
        """The least supported sentence, after its share. An empty summary has no support."""
        pieces = sentences(without_tags(summary))
        return min(zip(self.shares(pieces, document), pieces, strict=True), default=(0.0, ""))


def _stems(text: str) -> set[str]:
    words = plain_words(without_tags(text))
    return {stem(word) if word.isalpha() else word for word in words}
