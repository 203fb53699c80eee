"""Warnings about what the systems write, which a mean score hides."""

from collections.abc import Iterator, Sequence

import numpy as np

from sumsift.evaluation.metric import without_tags
from sumsift.evaluation.metrics.evidence import plain_words
from sumsift.report.cautions import Caution, Concern
from sumsift.report.results import Results
from sumsift.report.systems import about_system
from sumsift.report.wording import number
from sumsift.text.ngrams import ngrams
from sumsift.text.overlap import word_overlaps
from sumsift.text.words import one_line

_SAMPLE, _QUOTED = 1000, 120  # documents, and characters
_FEWEST = 3  # summaries with a fault, before a warning
_MORE_OFTEN = 0.1  # than the references have it, as a share of the documents
_ALIKE = 0.9  # the overlap of two summaries
_MANY_ALIKE, _MOST_ALIKE = 0.3, 0.5  # shares of the documents
_REPEATED = 0.25  # of a summary's word triples
_MOSTLY = 0.5
_NEAR_LONGEST = 0.7
_ENDINGS = tuple(".!?…。！？।؟۔)]\"'”’»」』")


def output_cautions(results: Results) -> Iterator[Caution]:
    """The faults of each system's best seed, beyond the habits of the references."""
    if not results.unbeaten:
        return
    step = -(-results.records.height // _SAMPLE)
    references = [without_tags(text) for text in results.records["summary"][::step]]
    faults = {
        Concern.EMPTY: ("writes nothing for", _empty),
        Concern.SAME: ("writes nearly the same summary for", _nearly_the_same),
        Concern.REPEATS: ("repeats itself in the summaries of", _repeating),
    }
    if np.mean([text.rstrip().endswith(_ENDINGS) for text in references]) > 0.5:  # unlike headlines
        faults[Concern.CUT_OFF] = ("seems to stop in mid-sentence for", _cut_off)
    usual = {fault: len(find(references)) / len(references) for fault, (_, find) in faults.items()}
    for name, unbeaten in results.unbeaten.items():
        written = [without_tags(text) for text in results.written(name)["prediction"][::step]]
        for fault, (does, find) in faults.items():
            found = find(written)
            share = len(found) / len(written)
            if len(found) >= _FEWEST and share >= _least_share(fault, usual[fault]):
                often = f"{share:.0%} of the documents (your own summaries: {usual[fault]:.0%})"
                is_quoted = results.experiment.log_text and found[0]
                example = f"For example: “{one_line(found[0], _QUOTED)}”" if is_quoted else ""
                yield Caution(fault, f"'{name}' {does} {often}.", example, name)
        if (share := _doubtful_share(name, results)) > _MOSTLY:
            said = f"'{name}' has a doubtful statement in {share:.0%} of its summaries."
            yield Caution(Concern.DOUBTFUL, said, system=name)
        if unbeaten:
            yield Caution(Concern.WEAK, _about_weakness(name, unbeaten[0], results), system=name)


def _doubtful_share(system: str, results: Results) -> float:
    supported = results.means.filter(system=system, metric="supported")["mean"].drop_nulls()
    return 1 - supported.item() if len(supported) else 0


def _about_weakness(system: str, simple: str, results: Results) -> str:
    return (
        f"'{system}' ({number(results.mean(system))}) does not clearly beat '{simple}' "
        f"({number(results.mean(simple))}), which is only {about_system(simple, results)}."
    )


def _least_share(fault: Concern, usual: float) -> float:
    """The share of documents with a fault that earns a warning."""
    least = usual + _MORE_OFTEN
    # One text for most documents is always worth a warning, even where the references have it.
    return min(max(least, _MANY_ALIKE), _MOST_ALIKE) if fault == Concern.SAME else least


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
    return [text if len(text) < _QUOTED else f"…{text[1 - _QUOTED :]}" for text in cut]
