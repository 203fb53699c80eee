"""A few evaluated documents with their summaries, in which unsupported sentences are marked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from sumsift.evaluation.metric import SUPPORTED
from sumsift.evaluation.verdicts import HARMS
from sumsift.experiment.schema import REFERENCES
from sumsift.report.results import Results
from sumsift.text.sentences import sentences

_SYSTEMS, _HARMFUL = 8, 3  # shown at most
_DOCUMENT_CHARACTERS, _SUMMARY_CHARACTERS = 2000, 900
# Where there are too few documents for all, the earlier win.
_PLACES = {0.5: "median", 1: "highest", 0: "lowest", 0.75: "upper quartile", 0.25: "lower quartile"}
_CASES = {"A high score": 0.85, "A typical score": 0.5, "A low score": 0.15}


@dataclass(frozen=True)
class Span:
    """A piece of a summary."""

    text: str
    is_doubted: bool = False


def marked(summary: str, support: float | None, least_supported: str | None) -> list[Span]:
    """The summary in pieces, with its weakest sentence marked if `faithfulness` failed it."""
    if support is None or support >= SUPPORTED or not least_supported:
        return [Span(summary)]
    if least_supported in (pieces := list(_pieces(summary))):
        return [Span(piece, piece == least_supported) for piece in pieces]
    # The metric reads a sentence without its line breaks and emphasis, and a long one in parts.
    characters = map(re.escape, "".join(least_supported.split()))
    if not (found := re.search(r"[\s*_`]*?".join(characters), summary)):
        return [Span(summary)]
    spans = Span(summary[: found.start()]), Span(found[0], True), Span(summary[found.end() :])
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
class ShownSummary:
    """One system's summary of a shown document."""

    system: str
    seed: int | None
    score: float | None
    support: float | None  # where `faithfulness` judged it
    spans: list[Span]


@dataclass(frozen=True)
class ShownDocument:
    """A document on the page, with the summaries of it."""

    place: str
    margin: float | None  # the featured system's score, less the baseline's
    id: str
    document: str
    summaries: list[ShownSummary]  # the reference first


@dataclass(frozen=True)
class Examples:
    """The documents on the page, which are picked by the featured system's scores."""

    featured: str
    against: str | None
    marked_by_metric: bool
    documents: list[ShownDocument]
    systems_left_out: int


def examples(results: Results) -> Examples:
    """Documents spread evenly over the chosen system's scores, so that they flatter nobody."""
    experiment, documents, ranked = results.experiment, results.documents, results.ranked
    baseline, primary = experiment.baseline, experiment.evaluation.primary_column
    featured = results.best or ranked[0]
    against = baseline if baseline in ranked and baseline != featured else None
    harmful = [
        name
        for name in reversed(ranked)
        if name in experiment.systems and results.finding(name) == HARMS
    ]
    first = [featured, against or featured]
    shown = list(dict.fromkeys([*first, *harmful[:_HARMFUL], *ranked]))[:_SYSTEMS]
    order = [REFERENCES, *first, *(name for name in ranked if name in shown)]
    written = {name: results.written(name) for name in order}
    by_metric = {"faithfulness", "least_supported"} <= set(documents.columns)

    margins = written[featured][primary] - (written[against][primary] if against else 0)
    is_judged = written[featured]["faithfulness"].is_not_null() if by_metric else True
    places = _places(margins, is_judged)
    records = {row: results.records.row(row, named=True) for row in places}
    found = [
        ShownDocument(
            place,
            margins[row],
            records[row]["id"],
            _cut(records[row]["document"], _DOCUMENT_CHARACTERS),
            list(_summaries(records[row], row, written, primary)),
        )
        for row, place in places.items()
    ]
    return Examples(featured, against, by_metric, found, len(ranked) - len(shown))


def cases(system: str, results: Results) -> dict[str, dict[str, str]]:
    """Three summaries of one system, from a high score to a low one, with their texts by label."""
    written = results.written(system)
    scores = written[results.experiment.evaluation.primary_column]
    worst_first = scores.arg_sort()[scores.null_count() :]  # undefined ones sort first
    last = len(worst_first) - 1
    rows = {worst_first[round(at * last)]: title for title, at in _CASES.items() if last >= 0}
    doubted = written.get_column("doubted", default=pl.Series([None] * written.height))
    # The bad case shows a doubtful statement where there is one, since its score may be high.
    doubtful = [row for row in worst_first if doubted[row]]
    if doubtful and not rows.keys() & set(doubtful):
        rows.popitem()
        rows[doubtful[len(doubtful) // 2]] = "A doubtful one"
    return {
        f"{title} ({scores[row]:.3f})": {
            "Document": results.records["document"][row],
            "Your summary": results.records["summary"][row],
            "The model's": written["prediction"][row] or "–",
            **({"Doubtful": doubted[row]} if doubted[row] else {}),
        }
        for row, title in rows.items()
    }


def _places(margins: pl.Series, is_judged: pl.Series | bool) -> dict[int, str]:
    """The place of each shown row, among those that a slow metric has scored."""
    rows = margins.to_frame("margin").with_row_index("row")
    scored = rows.filter(is_judged, pl.col("margin").is_not_null())
    order = (scored if scored.height else rows).sort("margin", "row")["row"]
    places: dict[int, str] = {}
    for quantile, name in _PLACES.items():
        places.setdefault(round(quantile * (len(order) - 1)), name)
    return {order[place]: places[place] for place in sorted(places, reverse=True)}


def _summaries(
    record: Mapping[str, Any], row: int, written: Mapping[str, pl.DataFrame], primary: str
) -> Iterator[ShownSummary]:
    for system, rows in written.items():
        # References have rows of their own only where a metric can judge them.
        own = rows.row(row, named=True) if rows.height else {"prediction": record["summary"]}
        support = own.get("faithfulness")
        spans = _cut_spans(marked(own["prediction"] or "", support, own.get("least_supported")))
        yield ShownSummary(system, own.get("seed"), own.get(primary), support, list(spans))


def _cut_spans(spans: Sequence[Span]) -> Iterator[Span]:
    room = _SUMMARY_CHARACTERS
    for span in spans:
        yield Span(_cut(span.text, room), span.is_doubted)
        if (room := room - len(span.text)) < 0:
            return


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[:characters] + " […]"
