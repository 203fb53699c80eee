"""Retrieval of the passages of a document, however long, that are relevant to a claim."""

import math
from collections import Counter, defaultdict
from itertools import chain, pairwise, repeat

import regex

from sumsift.text.scripts import UNSPACED, apart
from sumsift.text.sentences import SPEAKER, sentences, unwrapped

_LETTER = r"[\p{L}\p{N}[\p{M}--\p{Inherited}]]"  # with the vowel signs of Devanagari and its like
_WORD = regex.compile(f"{_LETTER}+", regex.VERSION1)
_PLACE_TO_CUT = regex.compile(
    rf"[\p{{L}}&&[{UNSPACED}]]|[{_LETTER}--[{UNSPACED}]]+", regex.VERSION1
)
_STEM_LETTERS = 5
_PRONOUN = regex.compile(r"\W*(he|she|they|it|his|her|their|its)\b", regex.IGNORECASE)


def plain_words(text: str) -> list[str]:
    """The words of a text, without case and punctuation."""
    return _WORD.findall(apart(text).casefold())


def content_words(text: str) -> list[str]:
    """Its plain words, without English function words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

    return [word for word in plain_words(text) if word not in ENGLISH_STOP_WORDS]


def stem(word: str) -> str:
    """A crude one, which matches across inflections."""
    return word[:_STEM_LETTERS]


def leans_back(sentence: str) -> bool:
    """Whether it starts with a pronoun, which the sentence before it explains."""
    return bool(_PRONOUN.match(sentence))


def passages(text: str, max_words: int) -> list[str]:
    """The sentences that have a word. A longer one is cut into pieces that overlap by half."""
    found = []
    for sentence in sentences(text):
        starts = [word.start() for word in _PLACE_TO_CUT.finditer(sentence)]
        if not starts:
            continue
        edges = [0, *starts[1:], len(sentence)]
        for first in range(0, len(starts), max(1, max_words // 2)):
            last = min(first + max_words, len(starts))
            found.append(sentence[edges[first] : edges[last]].strip())
            if last == len(starts):
                break
    return found


def _terms(words: list[str]) -> list[str]:
    """Stems, and their pairs, which match phrases."""
    stems = list(map(stem, words))
    return list(dict.fromkeys([*stems, *map(" ".join, pairwise(stems))]))


class Evidence:
    """An index of one document, which gives at most `max_words` of it for each claim.

    `in_context` keeps a sentence with its speaker, and a pronoun with the sentence before it.
    """

    def __init__(self, document: str, max_words: int, *, in_context: bool = False) -> None:
        self._max_words, self._in_context = max_words, in_context
        found = (_spoken_passages if in_context else passages)(document, max_words // 2)
        # A repeat adds nothing, unless it follows something else, as the answer "No." does.
        contexts = ["", *found] if in_context else repeat("")
        self._passages = [text for text, _ in dict.fromkeys(zip(found, contexts, strict=False))]
        self._sizes: list[int] = []
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for index, passage in enumerate(self._passages):
            words = plain_words(passage)
            self._sizes.append(len(words))
            for term in _terms(words):
                self._postings[term].append(index)

    def overlap(self, claim: str) -> float:
        """The mean of the shares of its content words that the document and one passage have.

        The second is low where a claim joins pieces of several sentences, which often falsifies it.
        """
        content = content_words(claim) or plain_words(claim)
        places = [self._postings.get(stem(word), []) for word in content]
        in_one = max(Counter(chain(*places)).values(), default=0)
        return (sum(map(bool, places)) + in_one) / (2 * len(content))

    def best_for(self, claim: str, *, narrow: bool = False) -> str:
        """The passages that between them share the most rare terms with it, in document order.

        `narrow` evidence has half as many words, or as many as the longest passage.
        """
        weights = {
            term: math.log(1 + len(self._passages) / len(self._postings[term]))
            for term in _terms(plain_words(claim))
            if term in self._postings
        }
        chosen: list[int] = []
        room = max([self._max_words // 2, *self._sizes]) if narrow else self._max_words
        while fitting := [
            index for index, size in enumerate(self._sizes) if size <= room and index not in chosen
        ]:
            gains: Counter[int] = Counter()
            for term, weight in weights.items():
                gains.update(dict.fromkeys(self._postings[term], weight))
            best = max(fitting, key=gains.__getitem__)
            needs_context = self._in_context and best > 0 and leans_back(self._passages[best])
            if needs_context and best - 1 not in chosen:
                if self._sizes[best - 1] + self._sizes[best] <= room:
                    chosen.append(best - 1)
                    room -= self._sizes[best - 1]
                elif chosen and min(chosen) < best:  # its pronoun would seem to mean another
                    break
            chosen.append(best)
            room -= self._sizes[best]
            # A claim may join facts from several places: favour what has no evidence yet.
            for term in weights:
                if best in self._postings[term]:
                    weights[term] /= 2
        return " ".join(self._passages[index] for index in sorted(chosen))


def _spoken_passages(document: str, max_words: int) -> list[str]:
    """A speaker's turn stays whole if it fits. If not, each of its passages names the speaker."""
    found = []
    for line in unwrapped(document).splitlines():
        if not (speaker := SPEAKER.match(line)):
            found += passages(line, max_words)
        elif 0 < len(plain_words(line)) <= max_words:
            found.append(line.strip())
        else:
            found += [speaker[0] + text for text in passages(line[speaker.end() :], max_words)]
    return found
