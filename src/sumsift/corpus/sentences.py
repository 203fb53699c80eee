"""Splitting text into sentences."""

from sentencex import segment


def sentences(text: str) -> list[str]:
    """A line break always ends a sentence: highlights and dialogue often have no other mark."""
    found = (sentence.strip() for line in text.splitlines() for sentence in segment("en", line))
    return [sentence for sentence in found if sentence]
