"""The passages of a model that sumsift 0.1 saved, which has a weight for each word and no selector.

Such a model was trained on these passages, and with others it would write other summaries.
"""

import heapq
import math
from collections import Counter
from collections.abc import Mapping

from sumsift.models.extract.selector import feature_hash
from sumsift.text.sentences import prose_sentences
from sumsift.text.words import WordTokeniser

_SHORT_SENTENCE = 40  # characters added to each sentence's length, or "Yes." would often win


def by_words(document: str, characters: int, weights: Mapping[str, float], rare: float) -> str:
    """Sentences are taken by the weight of the words that they add, for their length."""
    sentences = prose_sentences(document)
    words = [[it for it in own if it[0].isalnum()] for own in WordTokeniser().split(sentences)]
    counts = Counter(word for own in words for word in own)
    unsaid = {it: weights.get(feature_hash(it), rare) * math.log1p(n) for it, n in counts.items()}

    def merit(place: int) -> float:
        added = sum(unsaid.get(word, 0) for word in dict.fromkeys(words[place]))
        return added / (len(sentences[place]) + _SHORT_SENTENCE)

    # A merit only falls as sentences are taken, so only the top of the heap is computed again.
    heap = sorted((-merit(place), place) for place in range(len(sentences)))
    room, taken = characters + 1, []
    while heap:
        _, place = heapq.heappop(heap)
        if len(sentences[place]) >= room:
            continue
        if heap and (now := (-merit(place), place)) > heap[0]:
            heapq.heappush(heap, now)
            continue
        taken.append(place)
        room -= len(sentences[place]) + 1
        for word in words[place]:
            unsaid.pop(word, None)
    return "\n".join(sentences[place] for place in sorted(taken)) or document[:characters]
