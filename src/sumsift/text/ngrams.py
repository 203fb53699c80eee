"""How much of a summary is taken from its document, in n-grams of any kind of token."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import TypeVar

Token = TypeVar("Token", bound=Hashable)


def ngrams(tokens: Sequence[Token], n: int) -> Iterator[tuple[Token, ...]]:
    if n < 1:
        raise ValueError(f"n must be at least 1, not {n}")
    return zip(*(tokens[start:] for start in range(n)), strict=False)


def coverage(summary: Sequence[Token], document: Sequence[Token], n: int) -> float:
    """The share of the summary's n-grams that are in the document, or 0 if it has none.

    Each n-gram counts at most as often as the document has it, so that repeating earns nothing.
    """
    wanted = Counter(ngrams(summary, n))
    if not wanted:
        return 0.0
    # Counting only what the summary has keeps the table small, and the pass over the document in C.
    found = Counter(filter(wanted.__contains__, ngrams(document, n)))
    return (found & wanted).total() / wanted.total()
