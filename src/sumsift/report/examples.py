"""A few evaluated documents with their summaries, in which unsupported sentences are marked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from sumsift.evaluation.metric import SUPPORTED
from sumsift.evaluation.metrics.evidence import Evidence, plain_words
from sumsift.evaluation.verdicts import HARMS
from sumsift.experiment.schema import REFERENCES
from sumsift.report.results import Results
from sumsift.report.support import WordSupport
from sumsift.text.sentences import sentences

Mark = Literal["unsupported", "weakest"]
_SYSTEMS, _HARMFUL = 8, 3  # shown at most
_DOCUMENT_CHARACTERS, _SUMMARY_CHARACTERS, _EVIDENCE_WORDS = 2000, 900, 60
# Where there are too few documents for all, the earlier win.
_PLACES = {0.5: "median", 1: "best", 0: "worst", 0.75: "upper quartile", 0.25: "lower quartile"}
_CASES = {"A good case": 0.85, "A typical case": 0.5, "A poor case": 0.15}


@dataclass(frozen=True)
class Span:
    text: str
    mark: Mark | None = None


def by_words(summary: str, document: str, support: WordSupport) -> list[Span]:
    pieces = list(_pieces(summary))
    shares = zip(pieces, support.shares(pieces, document), strict=True)
    return [Span(piece, "unsupported" if share < SUPPORTED else None) for piece, share in shares]


def by_faithfulness(summary: str, support: float | None, least_supported: str | None) -> list[Span]:
    """Only the summary's support is stored. Its weakest sentence has at most that."""
    if support is None or not least_supported:
        return [Span(summary)]
    if support >= SUPPORTED and plain_words(least_supported) == plain_words(summary):
        return [Span(summary)]
    mark: Mark = "unsupported" if support < SUPPORTED else "weakest"
    if least_supported in (pieces := list(_pieces(summary))):
        return [Span(piece, mark if piece == least_supported else None) for piece in pieces]
    # The metric reads a sentence without its line breaks and emphasis, and a long one in parts.
    characters = map(re.escape, "".join(least_supported.split()))
    if not (found := re.search(r"[\s*_`]*?".join(characters), summary)):
        return [Span(summary)]
    spans = Span(summary[: found.start()]), Span(found[0], mark), Span(summary[found.end() :])
    return [span for span in spans if span.text]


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


def examples(results: Results) -> Examples:
    """Documents spread evenly from the best case to the worst, so that they flatter no system."""
    experiment, documents, ranked = results.experiment, results.documents, results.ranked
    baseline, primary = experiment.baseline, experiment.evaluation.primary_column
    others = [name for name in ranked if name != baseline]
    featured = next((name for name in others if name in experiment.systems), [*others, baseline][0])
    against = baseline if baseline in ranked and baseline != featured else None
    harmful = [
        name
        for name in reversed(ranked)
        if name in experiment.systems and results.verdicts.get(name, {}).get("verdict") == HARMS
    ]
    first = [against or featured, featured]
    shown = list(dict.fromkeys([*first, *harmful[:_HARMFUL], *ranked]))[:_SYSTEMS]
    order = [REFERENCES, *first, *(name for name in ranked if name in shown)]
    written = {name: results.written(name) for name in order}
    by_metric = {"faithfulness", "least_supported"} <= set(documents.columns)

    margins = written[featured][primary] - (written[against][primary] if against else 0)
    is_judged = written[featured]["faithfulness"].is_not_null() if by_metric else True
    places = _places(margins, is_judged)
    records = {row: results.records.row(row, named=True) for row in places}
    rough = None if by_metric else WordSupport.of(results.records)
    found = [
        Example(
            place,
            margins[row],
            records[row]["id"],
            _cut(records[row]["document"], _DOCUMENT_CHARACTERS),
            list(_summaries(records[row], row, written, primary, rough)),
        )
        for row, place in places.items()
    ]
    return Examples(featured, against, by_metric, found, len(ranked) - len(shown))


def cases(system: str, results: Results) -> dict[str, dict[str, str]]:
    """A good, a typical and a poor summary of one system, each with its texts by their labels."""
    written = results.written(system)
    scores = written[results.experiment.evaluation.primary_column]
    worst_first = scores.arg_sort()[scores.null_count() :]  # undefined ones sort first
    last = len(worst_first) - 1
    rows = {worst_first[round(at * last)]: title for title, at in _CASES.items() if last >= 0}
    return {
        title: {
            "Document": results.records["document"][row],
            "Your summary": results.records["summary"][row],
            "The model's": written["prediction"][row] or "–",
        }
        for row, title in rows.items()
    }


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
    rough: WordSupport | None,  # None where the metric was run
) -> Iterator[Summary]:
    document = record["document"]
    evidence = Evidence(document, _EVIDENCE_WORDS)
    for system, rows in written.items():
        # References have rows of their own only where a metric can judge them.
        own = rows.row(row, named=True) if rows.height else {"prediction": record["summary"]}
        text, support = own["prediction"] or "", None if rough else own.get("faithfulness")
        if rough:
            spans = by_words(text, document, rough)
        else:
            spans = by_faithfulness(text, support, own.get("least_supported"))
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
