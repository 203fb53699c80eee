"""The sentence selector: a linear model of how much a sentence is like one of the summary's.

It chooses the summaries of `extract`, and what other models read of a long document.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

from sumsift.text.alignment import Alignment, terms
from sumsift.text.sentences import quotations, sentences
from sumsift.training.data import count_rows, read_rows, sample_rows

Terms = Sequence[str]
Features = dict[str, float]

_PAIRS, _SENTENCES = 2000, 100_000  # that it learns from, at most
# Documents with a feature. A rare one gives them away, and pairs of words chain into sentences.
_FEWEST_FOR_A_WORD, _FEWEST_FOR_A_PAIR = 3, 12
_PENALTY = 10
_NOT_EVIDENCE = 0.5  # the worth of a sentence that is like the summary, but not its source
_REPEAT = 0.7  # the overlap at which a sentence says again what another has said


@dataclass(frozen=True)
class Selector:
    weights: Mapping[str, float]  # by hash, since an export holds none of the user's words

    @classmethod
    def learn(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        from sklearn.feature_extraction import DictVectorizer  # slow to import
        from sklearn.linear_model import Ridge

        features: list[Features] = []
        worths: list[float] = []
        documents: Counter[str] = Counter()
        for document, summary in pairs:
            own = list(map(terms, quotations(document)))
            features += (found := _features(own))
            worths += _worths(own, list(map(terms, sentences(summary))))
            documents.update({name for each in found for name in each})
            if len(features) > _SENTENCES:
                break
        common = {name for name, count in documents.items() if count >= _fewest(name)}
        if not common:
            return cls({})
        vectoriser = DictVectorizer()
        table = vectoriser.fit_transform(
            {name: value for name, value in each.items() if name in common} for each in features
        )
        weights = Ridge(_PENALTY, solver="lsqr", tol=1e-8).fit(table, worths).coef_.round(5)
        return cls(hashed_weights(dict(zip(vectoriser.feature_names_, weights, strict=True))))

    def ranked(self, document: Sequence[Terms]) -> list[int]:
        """The places of its sentences, the best first. Of equals, the earlier is the better."""
        scores = [
            sum(value * self.weights.get(feature_hash(name), 0) for name, value in features.items())
            for features in _features(document)
        ]
        return sorted(range(len(scores)), key=lambda place: -scores[place])


def repeats(sentence: Terms, taken: Iterable[Terms]) -> bool:
    """Whether it says again what one of these has said. Another figure is always news."""
    figures = {term for term in sentence if term[0].isdigit()}
    return any(figures <= set(it) and _overlap(sentence, it) > _REPEAT for it in taken)


def hashed_weights(by_feature: Mapping[str, float]) -> dict[str, float]:
    """The weights by their features' hashes, in an order that does not show the words' own."""
    return dict(sorted((feature_hash(name), float(weight)) for name, weight in by_feature.items()))


def _fewest(feature: str) -> int:
    return _FEWEST_FOR_A_PAIR if " " in feature and feature[0] != "<" else _FEWEST_FOR_A_WORD


def feature_hash(feature: str) -> str:
    return hashlib.blake2b(feature.encode(), digest_size=8).hexdigest()


def sampled_pairs(shards: Sequence[Path]) -> Iterator[tuple[str, str]]:
    rows = sample_rows(count_rows(shards), _PAIRS)
    for chunk in read_rows(shards, rows, ["document", "summary"]):
        yield from zip(chunk["document"], chunk["summary"], strict=True)


def _features(document: Sequence[Terms]) -> list[Features]:
    """Each sentence's words and pairs of words, its place, its length, and how central it is."""
    count = len(document)
    spread = Counter(term for own in document for term in set(own))
    topical = {term: math.log(n) * math.log(1 + count / n) for term, n in spread.items()}
    centrality = [
        math.fsum(map(topical.__getitem__, set(it))) / (len(set(it)) + 3) for it in document
    ]
    ranks = {place: n for n, place in enumerate(sorted(range(count), key=centrality.__getitem__))}
    found = []
    for place, own in enumerate(document):
        words = list(map(_shape, own))
        grams = dict.fromkeys([*words, *map(" ".join, pairwise(["^", *words]))])
        layout = {
            f"<place {int(2 * math.log2(place + 1))}>": 0.5,
            f"<from end {int(math.log2(count - place))}>": 0.3,
            f"<length {int(2 * math.log2(len(own) + 1))}>": 0.5,
            f"<central {5 * ranks[place] // count}>": 0.3,
        }
        found.append(dict.fromkeys(grams, 1 / math.sqrt(len(grams) or 1)) | layout)
    return found


def _shape(term: str) -> str:
    """That there is a figure matters, and not its value."""
    if not term[0].isdigit():
        return term
    return "0.0" if "." in term else "0"


def _worths(document: Sequence[Terms], summary: Sequence[Terms]) -> Iterator[float]:
    alignment = Alignment(document)
    evidence = {place for statement in summary for place in alignment.evidence(statement)}
    for place, own in enumerate(document):
        likeness = max((_overlap(own, statement) for statement in summary), default=0)
        yield likeness if place in evidence else _NOT_EVIDENCE * likeness


def _overlap(one: Terms, other: Terms) -> float:
    return 2 * (Counter(one) & Counter(other)).total() / max(1, len(one) + len(other))
