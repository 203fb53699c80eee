"""A few evaluated documents with their summaries, in which unsupported sentences are marked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from sumsift.evaluation.metrics.evidence import Evidence, plain_words
from sumsift.experiment.schema import REFERENCES
from sumsift.report.results import Results
from sumsift.text.ngrams import coverage
from sumsift.text.sentences import sentences

SUPPORTED = 0.5  # the least support, or share of word pairs, that passes

Mark = Literal["unsupported", "weakest"]
_SYSTEMS = 8
_DOCUMENT_CHARACTERS, _SUMMARY_CHARACTERS, _EVIDENCE_WORDS = 2000, 900, 60
# Where there are too few documents for all, the earlier win.
_PLACES = {0.5: "median", 1: "best", 0: "worst", 0.75: "upper quartile", 0.25: "lower quartile"}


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


@dataclass(frozen=True)
class Summary:
    system: str
    seed: int | None
    score: float | None
    support: float | None  # where `faithfulness` judged it
    spans: list[Span]
    evidence: str  # what the document has that is nearest to the marked sentences


@dataclass(frozen=True)
class Example:
    place: str
    margin: float | None  # the featured system's score, less the baseline's
    id: str
    document: str
    summaries: list[Summary]  # the reference first


@dataclass(frozen=True)
class Examples:
    featured: str
    against: str | None
    marked_by_metric: bool
    documents: list[Example]
    systems_left_out: int


def examples(results: Results, read: Callable[[list[int]], pl.DataFrame]) -> Examples:
    """Documents spread evenly from the best case to the worst, so that they flatter no system.

    `read` gives the evaluated records, by their `row`.
    """
    experiment, documents, ranked = results.experiment, results.documents, results.ranked
    baseline, primary = experiment.baseline, experiment.evaluation.primary_column
    others = [name for name in ranked if name != baseline]
    featured = next((name for name in others if name in experiment.systems), [*others, baseline][0])
    against = baseline if baseline in ranked and baseline != featured else None
    shown = list(dict.fromkeys([against or featured, featured, *ranked]))[:_SYSTEMS]
    written = {
        name: documents.filter(pl.col("seed").eq_missing(results.best_seeds.get(name)), system=name)
        for name in [REFERENCES, *shown]
    }
    by_metric = {"faithfulness", "least_supported"} <= set(documents.columns)

    margins = written[featured][primary] - (written[against][primary] if against else 0)
    is_judged = written[featured]["faithfulness"].is_not_null() if by_metric else True
    places = _places(margins, is_judged)
    records = read(list(places)).rows_by_key("row", named=True, unique=True)
    found = [
        Example(
            place,
            margins[row],
            records[row]["id"],
            _cut(records[row]["document"], _DOCUMENT_CHARACTERS),
            list(_summaries(records[row], row, written, primary, by_metric)),
        )
        for row, place in places.items()
    ]
    return Examples(featured, against, by_metric, found, len(ranked) - len(shown))


def _places(margins: pl.Series, is_judged: pl.Series | bool) -> dict[int, str]:
    """By the number of their row. A slow metric may have scored only some of the rows."""
    rows = margins.to_frame("margin").with_row_index("row")
    scored = rows.filter(is_judged, pl.col("margin").is_not_null())
    order = (scored if scored.height else rows).sort("margin", "row")["row"]
    places: dict[int, str] = {}
    for quantile, name in _PLACES.items():
        places.setdefault(round(quantile * (len(order) - 1)), name)
    return {order[place]: places[place] for place in sorted(places, reverse=True)}


def _summaries(
    record: Mapping[str, Any],
    row: int,
    written: Mapping[str, pl.DataFrame],
    primary: str,
    by_metric: bool,
) -> Iterator[Summary]:
    document = record["document"]
    evidence = Evidence(document, _EVIDENCE_WORDS)
    for system, rows in written.items():
        # References have rows of their own only where a metric can judge them.
        own = rows.row(row, named=True) if rows.height else {"prediction": record["summary"]}
        text, support = own["prediction"] or "", own.get("faithfulness") if by_metric else None
        if by_metric:
            spans = by_faithfulness(text, support, own.get("least_supported"))
        else:
            spans = by_word_pairs(text, document)
        spans = list(_cut_spans(spans))
        claim = " ".join(span.text for span in spans if span.mark)
        nearest = _cut(evidence.best_for(claim), _SUMMARY_CHARACTERS) if claim else ""
        yield Summary(system, own.get("seed"), own.get(primary), support, spans, nearest)


def _cut_spans(spans: Sequence[Span]) -> Iterator[Span]:
    room = _SUMMARY_CHARACTERS
    for span in spans:
        yield Span(_cut(span.text, room), span.mark)
        if (room := room - len(span.text)) < 0:
            return


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[:characters] + " […]"
