"""Shortening a long document to the sentences that matter, in place of cutting off its end."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from sumsift.inference.word_passages import by_words
from sumsift.models.base import SourceLimit
from sumsift.models.extract.selector import Selector, hashed_weights, repeats, sampled_pairs
from sumsift.models.saved import PASSAGES, reading, write_fields
from sumsift.text.alignment import terms
from sumsift.text.sentences import quotations

_MEASURED = 50  # documents, to find the length of a token
_FILL = 0.92  # of the limit, since some documents take more tokens than others of their length


@dataclass(frozen=True)
class Passages:
    characters: int  # that the model reads
    weights: Mapping[str, float]  # the selector's
    rare: float | None = None  # set only by sumsift 0.1, whose weights are those of words

    @classmethod
    def learn(cls, settings: SourceLimit, target: Sequence[Path]) -> Self:
        pairs = list(sampled_pairs(target))
        documents = [document for document, _ in pairs[:: 1 + len(pairs) // _MEASURED]]
        first = cls(settings.readable_characters(documents), Selector.learn(pairs).weights)
        # The chosen sentences may be denser than the others, as those with figures are.
        room = settings.readable_characters(list(map(first.shortened, documents)))
        return replace(first, characters=max(1, int(_FILL * room)))

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / PASSAGES).exists():
            return None
        with reading(folder / PASSAGES) as fields:
            stored = cls(**fields["passages"])
            if fields["format_version"] == 1:  # which holds the words themselves
                return replace(stored, weights=hashed_weights(stored.weights))
            return stored

    def save(self, folder: Path) -> None:
        write_fields(folder / PASSAGES, passages=vars(self))

    def shortened(self, document: str) -> str:
        """Its best sentences that fit, in their order, one on each line."""
        if len(document) <= self.characters:
            return document
        if self.rare is not None:
            return by_words(document, self.characters, self.weights, self.rare)
        sentences = [
            piece
            for whole in quotations(document)
            for piece in ([whole] if len(whole) <= self.characters else self._pieces(whole))
        ]
        words = list(map(terms, sentences))
        room = self.characters + 1
        taken: list[int] = []
        for place in Selector(self.weights).ranked(words):
            if len(sentences[place]) < room and not repeats(
                words[place], (words[n] for n in taken)
            ):
                taken.append(place)
                room -= len(sentences[place]) + 1
        return "\n".join(sentences[place] for place in sorted(taken)) or document[: self.characters]

    def _pieces(self, sentence: str) -> list[str]:
        return textwrap.wrap(sentence, max(1, self.characters // 4))
