"""Finding the sentences of a document that a statement rests on, by the rare words they share."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import regex

from sumsift.text.scripts import apart

_TERM = regex.compile(r"\d+(?:[.,]\d+)*|\p{L}[\p{L}\p{M}]*|[%?？\p{Sc}]")
_STEM_LETTERS = 6


def terms(text: str) -> list[str]:
    """Its numbers, the stems of its words, and the few marks that say what a sentence is about."""
    found = _TERM.findall(unicodedata.normalize("NFKC", apart(text)).casefold())
    return [term if term[0].isdigit() else term[:_STEM_LETTERS] for term in found]


class Alignment:
    """An index of one document's sentences, each given as its `terms`."""

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        self._sentences = sentences
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place, own in enumerate(sentences):
            for term in dict.fromkeys(own):
                self._places[term].append(place)

    def evidence(self, statement: Sequence[str], most: int = 2, share: float = 0.2) -> list[int]:
        """The places of the sentences that each add this share of the statement, the best first."""
        weights = {term: self._weight(term) for term in statement}
        least, found = share * sum(weights.values()), []
        for _ in range(most):
            gains: Counter[int] = Counter()
            for term, weight in weights.items():
                gains.update(dict.fromkeys(self._places.get(term, ()), weight))
            best = max(gains, key=lambda at: (gains[at], -len(self._sentences[at])), default=None)
            if best is None or gains[best] < least:
                break
            found.append(best)
            for term in self._sentences[best]:
                weights.pop(term, None)
        return found

    def _weight(self, term: str) -> float:
        """A word that the document lacks is often the summary's own, so it counts as common."""
        places = len(self._places.get(term, ())) or len(self._sentences)
        return math.log(1 + len(self._sentences) / max(1, places))
