"""Words to padded ids and back, with temporary ids for the unknown words of one document."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor

PAD, UNKNOWN, START, STOP = range(4)
FIRST_WORD = 4

Tokens = Sequence[str]


class Tokeniser(Protocol):
    def split(self, texts: Sequence[str]) -> list[list[str]]:
        """The tokens of each text."""

    def join(self, tokens: Sequence[str]) -> str:
        """Readable text that splits into these tokens."""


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


def source_batch(
    documents: Sequence[Tokens], vocabulary: Vocabulary, device: str
) -> tuple[Tensor, list[dict[str, int]]]:
    """Ids [B, S], and each document's extension of the vocabulary."""
    extensions = [vocabulary.unknown_words(document) for document in documents]
    # Attention needs somewhere to look, so an empty document reads as one unknown word.
    ids = [
        vocabulary.encode(document, extension) or [UNKNOWN]
        for document, extension in zip(documents, extensions, strict=True)
    ]
    return _padded(ids, device), extensions


def training_batch(
    pairs: Sequence[tuple[Tokens, Tokens]], vocabulary: Vocabulary, limit: int, device: str
) -> tuple[Tensor, Tensor]:
    """Source [B, S] and gold [B, T] ids. A summary cut at `limit` gets no stop token."""
    source, extensions = source_batch([document for document, _ in pairs], vocabulary, device)
    gold = [
        vocabulary.encode(summary[:limit], extension) + ([STOP] if len(summary) <= limit else [])
        for (_, summary), extension in zip(pairs, extensions, strict=True)
    ]
    return source, _padded(gold, device)


def _padded(rows: Sequence[Sequence[int]], device: str) -> Tensor:
    ids = np.full((len(rows), max(map(len, rows))), PAD, dtype=np.int64)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row
    return torch.from_numpy(ids).to(device)
