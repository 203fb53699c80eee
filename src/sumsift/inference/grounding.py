"""Taking out of a summary each sentence with a figure, a date or a name that its document lacks."""

import re
from collections.abc import Callable

from sumsift.evaluation.metrics.evidence import content_words, plain_words, stem
from sumsift.evaluation.metrics.facts import Facts
from sumsift.text.alignment import Alignment, terms
from sumsift.text.sentences import quotations, sentences

_NEAR = 0.5  # the share of a sentence's words that its quotation must have, or it is left out


def repaired(summary: str, document: str, names: bool = True) -> str:
    """A reference without those sentences, from which a model would learn to invent."""
    facts = Facts(document)
    return _edited(summary, lambda sentence: "" if facts.lacks(sentence, names=names) else sentence)


def grounded(summary: str, document: str, names: bool = True) -> str:
    """A model's summary, with the document's own nearest sentence in place of each of those.

    It repeats a sentence only under another heading.
    """
    facts, own = Facts(document), quotations(document)
    written: list[str] = []
    quoted: set[int] = set()

    def quotation(sentence: str, share: float) -> str:
        about = [word for word in dict.fromkeys(content_words(sentence)) if not word.isdigit()]
        for place in Alignment(list(map(terms, own))).evidence(terms(" ".join(about)), 1, 0):
            shared = set(map(stem, about)) & set(map(stem, plain_words(own[place])))
            if place not in quoted and len(shared) >= share * len(about):
                quoted.add(place)
                return own[place]
        return ""

    def checked(sentence: str) -> str:
        words, is_headed = " ".join(plain_words(sentence)), written and written[-1].endswith(":")
        is_cut_off = sentence[-1].isalnum() and summary.endswith(sentence)
        is_repeat = any(it.startswith(words) if is_cut_off else it == words for it in written)
        written.append(sentence if sentence.endswith(":") else words)
        if not words or (is_repeat and not is_headed):
            return ""
        return quotation(sentence, _NEAR) if facts.lacks(sentence, names=names) else sentence

    if (edited := _edited(summary, checked)) or not plain_words(summary):
        return edited
    return quotation(summary, 0) or "".join(own[:1])


def _edited(summary: str, edit: Callable[[str], str]) -> str:
    """The summary in its own layout, with each sentence as `edit` gives it."""

    def edited(text: str) -> str:
        done = ""
        for sentence in sentences(text):
            gap, _, text = text.partition(sentence)
            if kept := edit(sentence):
                done += gap + kept
        return (done + text).strip()

    items = _numbered_items(summary)
    if (new := list(map(edited, items))) == [item.strip() for item in items]:
        return summary
    numbered = (f"{number}. {item}" for number, item in enumerate(filter(None, new[1:]), 1))
    return ("\n" if "\n" in summary else " ").join(filter(None, [new[0], *numbered]))


def _numbered_items(summary: str) -> list[str]:
    """What comes before a numbered list, and each of its items. Their numbers are no figures."""
    items = [summary]
    while True:
        before = r"(?:^|(?<=\s))" if items[1:] else r"(?:^|(?<=[\n:])|(?<=[.:] ))"
        parts = re.split(rf"{before}\s*{len(items)}[.)]\s+(?=\S)", items[-1], maxsplit=1)
        if len(parts) == 1:
            return items
        items[-1:] = parts
