"""Which sentences of a summary its document does not support."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sumsift.evaluation.metrics.evidence import plain_words
from sumsift.text.ngrams import coverage
from sumsift.text.sentences import sentences

SUPPORTED = 0.5  # the least support, or share of word pairs, that passes

Mark = Literal["unsupported", "weakest"]


@dataclass(frozen=True)
class Span:
    text: str
    mark: Mark | None = None


def by_word_pairs(summary: str, document: str) -> list[Span]:
    source = plain_words(document)

    def mark(text: str) -> Mark | None:
        words = plain_words(text)
        is_lacking = words and coverage(words, source, min(2, len(words))) < SUPPORTED
        return "unsupported" if is_lacking else None

    return [Span(piece, mark(piece)) for piece in _pieces(summary)]


def by_faithfulness(summary: str, support: float | None, least_supported: str | None) -> list[Span]:
    """Only the mean support is stored. The weakest sentence has at most that, and may have less."""
    if support is None or not least_supported:
        return [Span(summary)]
    if support >= SUPPORTED and plain_words(least_supported) == plain_words(summary):
        return [Span(summary)]
    mark: Mark = "unsupported" if support < SUPPORTED else "weakest"
    if least_supported in (pieces := list(_pieces(summary))):
        return [Span(piece, mark if piece == least_supported else None) for piece in pieces]
    # The metric judges a very long sentence in parts.
    before, part, after = summary.partition(least_supported)
    return [span for span in (Span(before), Span(part, mark), Span(after)) if span.text]


def _pieces(text: str) -> Iterator[str]:
    """The sentences and what lies between them, which together are the whole text."""
    for sentence in sentences(text):
        if sentence in text:
            gap, _, text = text.partition(sentence)
            yield from filter(None, [gap, sentence])
    if text:
        yield text
