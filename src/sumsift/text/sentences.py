"""Splitting text into sentences."""

import re

from sentencex import segment

from sumsift.text.scripts import THAI, is_unspaced

_CYRILLIC = re.compile("[\u0400-\u04ff]+")
_FURTHER_ENDS = re.compile(
    rf"""
      (?<=[。！？])(?=[0-9a-z])             # sentencex takes these for the same sentence going on
    | (?<=[{THAI}]{{15}})\ +(?=[{THAI}])    # Thai has no full stop, only a space after a clause
    """,
    re.VERBOSE,
)


def sentences(text: str) -> list[str]:
    """A line break always ends a sentence: highlights and dialogue often have no other mark."""
    language = "ru" if _is_cyrillic(text) else "en"  # it decides only what is an abbreviation
    found = [sentence for line in text.splitlines() for sentence in segment(language, line)]
    if is_unspaced(text):
        found = [part for sentence in found for part in _FURTHER_ENDS.split(sentence)]
    return list(filter(None, map(str.strip, found)))


def _is_cyrillic(text: str) -> bool:
    return not text.isascii() and 2 * sum(map(len, _CYRILLIC.findall(text))) > len(text)
