"""Words to ids and back, with temporary ids for the unknown words of one document."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

PAD, UNKNOWN, START, STOP = range(4)
FIRST_WORD = 4


class Vocabulary:
    """The special ids have no spelling, so no text can be mistaken for one."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(words, FIRST_WORD)}

    @classmethod
    def most_frequent(cls, counts: Counter[str], size: int) -> Self:
        return cls(sorted(counts, key=lambda word: (-counts[word], word))[:size])

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def unknown_words(self, document: Iterable[str]) -> dict[str, int]:
        """The document's extension of the vocabulary: ids past its end, in order of appearance."""
        unknown = dict.fromkeys(word for word in document if word not in self._ids)
        return {word: index for index, word in enumerate(unknown, len(self))}

    def encode(self, tokens: Iterable[str], extension: dict[str, int]) -> list[int]:
        return [self._ids.get(token) or extension.get(token, UNKNOWN) for token in tokens]

    def decode(self, ids: Iterable[int], extension: dict[str, int]) -> list[str]:
        copied = {index: word for word, index in extension.items()}
        return [copied[i] if i in copied else self.words[i - FIRST_WORD] for i in ids]
