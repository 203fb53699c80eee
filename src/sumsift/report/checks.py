"""Warnings about what the systems write, which a mean score hides."""

from collections.abc import Iterator, Sequence

import numpy as np

from sumsift.evaluation.metric import without_tags
from sumsift.evaluation.metrics.evidence import plain_words
from sumsift.evaluation.statistics import difference
from sumsift.evaluation.verdicts import HELPS
from sumsift.experiment.schema import LEAD
from sumsift.report.results import Results
from sumsift.report.wording import listed, number
from sumsift.text.ngrams import ngrams
from sumsift.text.overlap import word_overlaps
from sumsift.text.words import one_line

_SAMPLE, _QUOTED = 1000, 120  # documents, and characters
_FEWEST = 3  # summaries with a fault, before a warning
_MORE_OFTEN = 0.1  # than the references have it, as a share of the documents
_SAME = "writes nearly the same for"
_ALIKE = 0.9  # the overlap of two summaries
_MANY_ALIKE, _MOST_ALIKE = 0.3, 0.5  # shares of the documents
_REPEATED = 0.25  # of a summary's word triples
_NEAR_LONGEST = 0.7
_ENDINGS = tuple(".!?…。！？।؟۔)]\"'”’»」』")


def output_warnings(results: Results) -> Iterator[str]:
    """Each system is judged by its best seed, and against the habits of the references."""
    systems = [name for name in results.ranked if name in results.experiment.systems]
    if not systems:
        return
    step = -(-results.records.height // _SAMPLE)

    def quoted(text: str) -> str:
        return f": “{one_line(text, _QUOTED)}”" if results.experiment.log_text and text else "."

    references = [without_tags(text) for text in results.records["summary"][::step]]
    faults = {
        "writes nothing for": _empty,
        _SAME: _nearly_the_same,
        "repeats itself in": _repeating,
    }
    if np.mean([text.rstrip().endswith(_ENDINGS) for text in references]) > 0.5:  # unlike headlines
        faults["seems cut off in"] = _cut_off
    usual = {fault: len(find(references)) / len(references) for fault, find in faults.items()}
    for name in systems:
        written = [without_tags(text) for text in results.written(name)["prediction"][::step]]
        for fault, find in faults.items():
            found = find(written)
            share = len(found) / len(written)
            if len(found) >= _FEWEST and share >= _least_share(fault, usual[fault]):
                often = f"{share:.0%} of the documents (the references: {usual[fault]:.0%})"
                yield f"'{name}' {fault} {often}{quoted(found[0])}"

    for simple in (name for name in results.experiment.simple_baselines if name in results.ranked):
        if behind := [name for name in systems if not _beats(name, simple, results)]:
            scores = listed([f"'{name}' ({number(results.mean(name))})" for name in behind])
            what = "copies the first sentences."
            if simple != LEAD:
                what = "always writes the same" + quoted(results.written(simple)["prediction"][0])
            yield (
                f"{scores} {'do' if behind[1:] else 'does'} not clearly beat '{simple}' "
                f"({number(results.mean(simple))}), which {what}"
            )


def _least_share(fault: str, usual: float) -> float:
    """One text for most documents is always worth a warning, even where the references have it."""
    least = usual + _MORE_OFTEN
    return min(max(least, _MANY_ALIKE), _MOST_ALIKE) if fault == _SAME else least


def beats_simple_baselines(system: str, results: Results) -> bool:
    simple = set(results.experiment.simple_baselines).intersection(results.ranked)
    return all(_beats(system, name, results) for name in simple)


def _beats(system: str, rival: str, results: Results) -> bool:
    """By its verdict, or where it has none against this rival, by the plain 95% interval."""
    if rival == results.experiment.baseline and system in results.verdicts:
        return bool(results.verdicts[system]["verdict"] == HELPS)
    gain = difference(results.scores(system), results.scores(rival))
    return bool(gain and gain.low > 0)


def _empty(texts: Sequence[str]) -> list[str]:
    return ["" for text in texts if not plain_words(text)]


def _nearly_the_same(texts: Sequence[str]) -> list[str]:
    """The largest group of them, with its most typical text first."""
    if not (texts := [text for text in texts if plain_words(text)]):
        return []
    overlaps = word_overlaps(texts)
    is_alike = overlaps >= _ALIKE
    centre = int((overlaps * is_alike).sum(axis=0).argmax())
    group = [centre, *(row for row in np.flatnonzero(is_alike[centre]).tolist() if row != centre)]
    return [texts[row] for row in group]


def _repeating(texts: Sequence[str]) -> list[str]:
    triples = (list(ngrams(plain_words(text), 3)) for text in texts)
    return [
        text
        for text, own in zip(texts, triples, strict=True)
        if len(set(own)) < (1 - _REPEATED) * len(own)
    ]


def _cut_off(texts: Sequence[str]) -> list[str]:
    """The ends of the longest texts that stop without a mark, as those do that meet a limit."""
    least = _NEAR_LONGEST * max(map(len, texts))
    cut = (text for text in texts if len(text) > least and not text.rstrip().endswith(_ENDINGS))
    return ["…" * (len(text) >= _QUOTED) + text[1 - _QUOTED :] for text in cut]
