"""Checking summaries for a reader: what each sentence rests on, and why one is in doubt."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import Any

import polars as pl

from sumsift.core.errors import InputError
from sumsift.evaluation.metric import SUPPORTED, Metric, measure, metric_of, with_words
from sumsift.evaluation.metrics.claims import claims
from sumsift.evaluation.metrics.facts import Facts
from sumsift.evaluation.metrics.faithfulness import Faithfulness, can_judge, of_summaries
from sumsift.text.alignment import Alignment, terms
from sumsift.text.sentences import SPEAKER, quotations, sentence_spans

Span = tuple[int, int]  # of characters in a document
Judgement = Mapping[str, Any]  # of a sentence, as `Faithfulness.support` gives it

NOT_JUDGED = "The judge reads only English, so only figures were checked."

_MOST_PASSAGES, _LEAST_SHARE = 3, 0.15  # for a sentence, and of its words that each must add
_SHORT_TURN = 300  # characters
_WHOLE = 10_000  # words of a sentence that no judge reads


@dataclass(frozen=True)
class CheckedSentence:
    text: str
    support: float | None  # None where no judge has read it
    doubt: str | None
    evidence: list[Span]


@dataclass(frozen=True)
class Checked:
    """`columns` has a row for each summary: the metric's scores, `doubt` and `evidence`."""

    columns: pl.DataFrame
    sentences: list[list[CheckedSentence]]
    unjudged: list[int]  # the rows in a language that the judge cannot read


def checking_metric(check: object) -> Metric:
    """The metric that `check` names. Its model is found before any summary is written."""
    metric = metric_of("faithfulness" if check is True else check)
    if metric.needs_summary:
        raise InputError(f"check: '{metric.kind}' needs a reference. Try 'faithfulness'.")
    metric.identity()
    return metric


def check_summaries(
    metric: Metric, documents: Sequence[str | None], summaries: Sequence[str | None]
) -> Checked:
    schema = {"document": pl.String, "prediction": pl.String}
    rows = pl.DataFrame({"document": documents, "prediction": summaries}, schema)
    pairs = with_words(rows, "document", "prediction")
    unjudged = [row for row, document, _ in pairs.iter_rows() if not can_judge(metric, document)]
    judgements: defaultdict[int, list[Judgement]] = defaultdict(list)
    if isinstance(metric, Faithfulness):
        judged = metric.support(pairs.remove(pl.col("row").is_in(unjudged)))
        scores = of_summaries(judged, rows)
        for judgement in judged.iter_rows(named=True):
            judgements[judgement["row"]].append(judgement)
    else:
        scores = measure(metric, rows)

    sentences: list[list[CheckedSentence]] = [[] for _ in documents]
    for row, _, summary in pairs.iter_rows():
        own = judgements[row] or [{"sentence": it.sentence} for it in claims(summary, _WHOLE)]
        sentences[row] = list(_checked(own, documents[row] or ""))
    texts = {
        "doubt": list(map(_doubts, sentences)),
        "evidence": list(map(_evidence, sentences, documents)),
    }
    columns = scores.hstack(pl.DataFrame(texts, dict.fromkeys(texts, pl.String)))
    return Checked(columns, sentences, unjudged)


def _checked(judgements: Sequence[Judgement], document: str) -> Iterator[CheckedSentence]:
    facts, passages = Facts(document), _passages(document)
    index = Alignment([terms(document[start:end]) for start, end in passages])
    quotable = set(quotations(document))
    for judgement in judgements:
        text = judgement["sentence"]
        found = index.evidence(terms(text), _MOST_PASSAGES, _LEAST_SHARE)
        doubt = None if text in quotable else _doubt(judgement, facts)
        spans = [passages[place] for place in sorted(found)]
        yield CheckedSentence(text, judgement.get("support"), doubt, spans)


def _doubt(judgement: Judgement, facts: Facts) -> str | None:
    sentence = judgement["sentence"]
    if facts.lacks(sentence, names=False):
        return "The document lacks a figure or a date of this"
    if judgement.get("support", 1) >= SUPPORTED:
        return None
    if judgement["placement"] < 1:
        return "The document seems to give this figure for something else"
    if facts.lacks(sentence, names=True):
        return "The document lacks a name of this"
    if judgement["consistent"] is not None and judgement["consistent"] < SUPPORTED:
        return "The document seems to say otherwise"
    return "The document does not seem to say this"


def _passages(document: str) -> list[Span]:
    """Its sentences. A speaker's short turn stays whole, so that it shows who spoke."""
    found: list[Span] = []
    spans = sentence_spans(document)
    gaps = (document[end:start] for (_, end), (start, _) in pairwise([(0, 0), *spans]))
    lines = accumulate(int("\n" in gap) for gap in gaps)
    for _, own in groupby(zip(lines, spans, strict=True), lambda pair: pair[0]):
        line = [span for _, span in own]
        start, end = line[0][0], line[-1][1]
        is_turn = end - start <= _SHORT_TURN and SPEAKER.match(document, start, end)
        found += [(start, end)] if is_turn else line
    return found


def _doubts(sentences: Sequence[CheckedSentence]) -> str | None:
    return "\n".join(f"{it.doubt}: {it.text}" for it in sentences if it.doubt) or None


def _evidence(sentences: Sequence[CheckedSentence], document: str | None) -> str | None:
    """A paragraph for each sentence, with a line for each passage."""
    if not (document and any(sentence.evidence for sentence in sentences)):
        return None
    return "\n\n".join(
        "\n".join(document[start:end] for start, end in it.evidence) or "–" for it in sentences
    )
