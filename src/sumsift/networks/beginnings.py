"""The first tokens of texts, found without tokenising all of a very long one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

WHOLE_CHARACTERS = 100_000  # a tokeniser needs about 600 bytes of memory for each
_TEXTS_AT_ONCE = 32
_MARGIN = 256  # tokens before the cut, which the text after it might change

Token = TypeVar("Token")


@dataclass(frozen=True)
class Beginning(Generic[Token]):
    tokens: list[Token]
    length: int  # the whole text's tokens; an estimate where not all of it was tokenised


def beginnings(
    split: Callable[[Sequence[str]], list[list[Token]]], texts: Sequence[str], count: int
) -> list[Beginning[Token]]:
    """Each text's first `count` tokens, as `split` gives them for the whole text."""
    found = []
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        group = texts[first : first + _TEXTS_AT_ONCE]
        starts = split([text[:WHOLE_CHARACTERS] for text in group])
        for text, start in zip(group, starts, strict=True):
            tokens, read = start, WHOLE_CHARACTERS
            while read < len(text) and len(tokens) < count + _MARGIN:
                read *= 2
                [tokens] = split([text[:read]])
            length = len(tokens) * max(len(text), read) // read
            found.append(Beginning(tokens[:count], length))
    return found
