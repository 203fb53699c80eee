"""Rewards for n-grams that a summary shares with its document."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from sumsift.core.settings import SmallCount
from sumsift.rewards.reward import Reward, Text
from sumsift.text.ngrams import coverage, ngrams

PASSAGE = 32  # subwords: about a sentence
STRIDE = 8


class CoverageReward(Reward):
    """The share of a summary's subword n-grams that its document has."""

    n: SmallCount = 4

    def score(self, summary: Text, document: Text, reference: Text) -> float:
        return coverage(summary.ids, document.ids, self.n)


class ImportantCoverage(Reward):
    """Coverage in which a copied n-gram earns only as much as it matters."""

    n: SmallCount = 4
    importance: Literal["reference", "document"] = "reference"

    def score(self, summary: Text, document: Text, reference: Text) -> float:
        wanted = Counter(ngrams(summary.ids, self.n))
        places = defaultdict(list)
        for place, gram in enumerate(ngrams(document.ids, self.n)):
            if gram in wanted:
                places[gram].append(place)
        if not places:
            return 0.0

        worth = self._worth(document.ids, set(reference.ids), places)
        # As in plain coverage, each place in the document pays once.
        earned = sum(sum(sorted(worth[gram])[-wanted[gram] :]) for gram in places)
        # Dividing by the summary's length alone would pay in full for one good phrase.
        return earned / max(wanted.total(), len(reference.ids) - self.n + 1)

    def _worth(
        self,
        document: Sequence[int],
        reference: set[int],
        places: Mapping[tuple[int, ...], list[int]],
    ) -> dict[tuple[int, ...], list[float]]:
        """Between 0 and 1, for each place of each n-gram."""
        starts = range(0, max(1, len(document) - PASSAGE + STRIDE), STRIDE)
        passages = [set(document[start : start + PASSAGE]) for start in starts]
        rarity = _rarity(passages)
        if self.importance == "reference":
            keys = {token: rarity[token] for token in reference & rarity.keys()}
        else:
            keys = {token: rarity[token] * math.log(n) for token, n in Counter(document).items()}
        standing = _standing(passages, keys)

        def worth(gram: tuple[int, ...], place: int) -> float:
            centred = round((place + (self.n - PASSAGE) / 2) / STRIDE)
            passage = min(max(centred, 0), len(passages) - 1)
            if self.importance == "document":
                return (standing[passage] + 1 / (1 + (place // PASSAGE) ** 2)) / 2
            shared = sum(keys.get(token, 0.0) for token in gram)
            return (standing[passage] + shared / sum(rarity[token] for token in gram)) / 2

        return {gram: [worth(gram, place) for place in found] for gram, found in places.items()}


def _rarity(passages: Sequence[set[int]]) -> dict[int, float]:
    """Inverse frequency among the document's own passages: a stop list for any language."""
    spread = Counter(token for passage in passages for token in passage)
    return {token: math.log((len(passages) + 1) / count) for token, count in spread.items()}


def _standing(passages: Sequence[set[int]], keys: Mapping[int, float]) -> list[float]:
    """Each passage's key tokens against the best one's. Squared, for any has a few by chance."""
    held = [sum(keys.get(token, 0.0) for token in passage) for passage in passages]
    best = max(held) or 1.0
    return [(amount / best) ** 2 for amount in held]
