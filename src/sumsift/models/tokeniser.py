"""What a word-level model needs from a tokeniser."""

from collections.abc import Sequence
from typing import Protocol


class Tokeniser(Protocol):
    def split(self, texts: Sequence[str]) -> list[list[str]]:
        """The tokens of each text."""

    def join(self, tokens: Sequence[str]) -> str:
        """Readable text that splits into these tokens."""
