"""Splitting text into sentences."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sentencex import segment

from sumsift.text.scripts import THAI, closed_up, is_unspaced, spaced

SPEAKER = re.compile(r"(\S+ ){0,2}\S+: ")  # at the start of a line

_CYRILLIC = re.compile("[\u0400-\u04ff]+")
_FURTHER_ENDS = re.compile(
    rf"""
      (?<=[。！？])(?=[0-9a-z])             # sentencex takes these for the same sentence going on
    | (?<=[{THAI}]{{15}})\ +(?=[{THAI}])    # Thai has no full stop, only a space after a clause
    """,
    re.VERBOSE,
)
# A bullet, a number, a table's row, or a speaker or heading with its colon.
_NEW_ITEM = re.compile(
    r"[-*•–>|#]\s|\(?\d{1,2}[.)]\s|\(?[a-z]\)\s|\[.{1,30}\]|(\S+ ){0,2}\S+(:\s|:$|：)"
)
_LOWER_CASE_WORD = re.compile("[a-z]{2}")
_SENTENCE_END = re.compile(r"[.!?。！？।؟][\"'”’)」]*$")
_MARK = re.compile(r"[.,;:!?](?!\w)|[。、，！？।؟،]")
_WRAP_WIDTHS = range(20, 161)  # characters
_FULL_LINE = 0.7  # of the longest line, since a proportional font wraps unevenly
_RUN_ON_WORDS, _WORDS_PER_MARK, _PIECE_WORDS = 50, 40, 25


def sentences(text: str) -> list[str]:
    """A line break always ends a sentence: highlights and dialogue often have no other mark."""
    language = "ru" if _is_cyrillic(text) else "en"  # it decides only what is an abbreviation
    found = [sentence for line in text.splitlines() for sentence in segment(language, line)]
    if is_unspaced(text):
        found = [part for sentence in found for part in _FURTHER_ENDS.split(sentence)]
    return list(filter(None, map(str.strip, found)))


def prose_sentences(text: str) -> list[str]:
    """The sentences of a document, which may be hard-wrapped or lack punctuation.

    Wrapped lines are joined first, and a long run without marks is cut into pieces.
    """
    return [piece for sentence in sentences(unwrapped(text)) for piece in _pieces(sentence)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each of its `prose_sentences` starts and ends, which differ from it only in spaces."""
    places = [place for place, character in enumerate(text) if not character.isspace()]
    bare, spans, end = "".join(text.split()), [], 0
    for sentence in prose_sentences(text):
        if (own := "".join(sentence.split())) and (start := bare.find(own, end)) >= 0:
            end = start + len(own)
            spans.append((places[start], places[end - 1] + 1))
    return spans


def quotations(document: str) -> list[str]:
    """Its sentences as they can stand alone: in a dialogue, each begins with its speaker."""
    lines = unwrapped(document).splitlines()
    speakers = [SPEAKER.match(line) for line in lines]
    if sum(map(bool, speakers)) < 2:
        return prose_sentences(document)
    return [
        (speaker[0] if speaker else "") + sentence
        for line, speaker in zip(lines, speakers, strict=True)
        for sentence in prose_sentences(line[speaker.end() if speaker else 0 :])
    ]


def unwrapped(text: str) -> str:
    """Without the line breaks that are there only because the next word did not fit."""
    return "\n".join(map(_unwrapped, re.split(r"\n\s*\n", text)))


def _unwrapped(paragraph: str) -> str:
    lines = [line.strip() for line in paragraph.strip().splitlines()]
    # A long address cannot be wrapped, so it says nothing of the width.
    width = max((len(line) for line in lines if " " in line or not line.isascii()), default=0)
    # Without a first speaker, "affair: he" at the start of a line is only a sentence going on.
    has_items = bool(lines and _NEW_ITEM.match(lines[0]))

    def starts_item(line: str) -> bool:
        return bool(_NEW_ITEM.match(line)) and (has_items or not _LOWER_CASE_WORD.match(line))

    # Headlines and messages also lack full stops, but they start with capitals and end without one.
    runs_on = any(line[:1].islower() and not starts_item(line) for line in lines[1:])
    if width not in _WRAP_WIDTHS or not (
        runs_on or (lines[2:] and _SENTENCE_END.search(lines[-1]))
    ):
        return paragraph
    text = lines[:1]
    for above, line in pairwise(lines):
        is_tight = is_unspaced(above[-1:]) and is_unspaced(line[:1])
        next_word = line[:1] if is_tight else line.partition(" ")[0]
        is_full = len(above) + 1 + len(next_word) >= _FULL_LINE * width
        is_end = above.endswith(":") or (_SENTENCE_END.search(above) and not line[:1].islower())
        if not is_full or is_end or starts_item(line):
            text.append("\n")
        elif not (is_tight or re.search(r"\w-$", above)):
            text.append(" ")
        text.append(line)
    return "".join(text)


def _pieces(sentence: str) -> Iterator[str]:
    words = spaced(sentence).split()
    if len(words) <= _RUN_ON_WORDS or len(words) < _WORDS_PER_MARK * len(_MARK.findall(sentence)):
        yield sentence
        return
    count = round(len(words) / _PIECE_WORDS)
    for start, end in pairwise(len(words) * number // count for number in range(count + 1)):
        yield closed_up(" ".join(words[start:end]))


def _is_cyrillic(text: str) -> bool:
    return not text.isascii() and 2 * sum(map(len, _CYRILLIC.findall(text))) > len(text)
