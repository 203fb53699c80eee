"""A claim's figures and names, checked against its document. Models overlook them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from text_to_num import alpha2digit

from sumsift.evaluation.metrics.dates import Moment, moments
from sumsift.evaluation.metrics.evidence import content_words, plain_words, stem
from sumsift.text.numbers import Amount, amounts
from sumsift.text.sentences import prose_sentences
from sumsift.text.speakers import NAMES

Figure = Amount | Moment

_CAPITALISED = re.compile(r"\b[A-Z][^\W\d_]+")
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_OPENING = re.compile(r"^(?:(?:\S+ ){0,3}\S+:)?\W*\w*|: \W*\w+")
_TITLE = re.compile(r"\b[A-Z][a-z]+(?:[ -][A-Z][a-z]+){2,}\b")  # which initials can stand for
_SPELT_OUT = re.compile(r"\b[A-Z](?: [A-Z])+\b")  # as a transcript has "M R I"
_CLAUSE_END = re.compile(
    r"[,;()]|\s[-–—]+\s|\b(?:and|but|while|whereas|including|compared|versus|vs|against)\b", re.I
)
_DIRECTION = re.compile(r"\b(from|to|by) $", re.IGNORECASE)
_SYMBOL = re.compile("[%$€£¥₹]")
_YEAR = re.compile(r"(?:19|20)\d\d")
_SPOKEN_YEAR = re.compile(r"\b(19|20) (\d\d)\b")  # "nineteen eighty-nine"
# Ordinals, and both halves of "3, 200", which is one number only in a corpus that was tokenised.
_OTHER_NUMBER = re.compile(r"\b\d{1,3}(?=st|nd|rd|th|, \d{3})|(?<=\d, )\d{3}\b")
_CLOSE, _IN_PLACE = 0.5, 0.8  # shares of the words beside a claim's figure
_MOST_RIVALS = 4


@dataclass(frozen=True)
class _Mention:
    """A figure, with the stems that say what it is a figure of."""

    figure: Figure
    near: frozenset[str]  # those of its clause, and of the clauses that have no figure
    far: frozenset[str]  # those of its sentence

    def likeness(self, stated: "_Mention") -> float:
        """The share of its words that the other has. Those of another clause count half."""
        shared = len(self.near & stated.near) + len(self.near & stated.far)
        return shared / (2 * len(self.near) or 1)


@dataclass(frozen=True)
class Rival:
    """A claim with another of the document's figures in place of its own."""

    text: str
    is_closer: bool  # whether that figure stands among more of the claim's words


class Facts:
    """What one document states."""

    def __init__(self, document: str) -> None:
        self._document = document
        spelt_out = ("".join(letters.split()) for letters in _SPELT_OUT.findall(document))
        self._stems = set(map(stem, plain_words(" ".join([document, *spelt_out]))))

    @cached_property
    def _mentions(self) -> list[_Mention]:
        return [it for sentence in prose_sentences(self._document) for it in _mentions(sentence)]

    @cached_property
    def _numbers(self) -> set[Fraction]:
        digits = alpha2digit(self._document, "en", threshold=0)
        others = [*_OTHER_NUMBER.findall(digits), *map("".join, _SPOKEN_YEAR.findall(digits))]
        return set(map(Fraction, others)).union(*(_numbers(it.figure) for it in self._mentions))

    def in_own_notation(self, claim: str) -> str:
        """The claim with each figure as the document writes it, since models compare spellings."""
        spellings = {}
        for claimed in _mentions(claim):
            figure = claimed.figure
            stating = [it for it in self._stating(figure) if _can_spell(it.figure, figure)]
            words = set(plain_words(figure.text))
            is_copied = any(words <= set(plain_words(it.figure.text)) for it in stating)
            if stating and not (is_copied or _is_counted(figure)):
                spellings[figure.start] = max(stating, key=claimed.likeness).figure
        return _with_figures(claim, spellings)

    def kinds_of_new(self, claim: str) -> int:
        """How many it has of: a new number, a number in another unit, and a new name."""
        return self._kinds_of_new_figures(claim) + self._has_new_name(claim)

    def lacks(self, claim: str, *, names: bool) -> bool:
        """Whether it has a new figure, or a new name, so surely that it can be taken out."""
        has_new_name = names and self._has_new_name(self._without_other_capitals(claim))
        return has_new_name or bool(self._kinds_of_new_figures(claim))

    def _kinds_of_new_figures(self, claim: str) -> int:
        figures = [it for it in _figures(claim) if not (self._stating(it) or _is_counted(it))]
        known = [figure for figure in figures if _numbers(figure) <= self._numbers]
        has_other_unit = any(map(self._has_other_unit, known))
        return (len(known) < len(figures)) + has_other_unit

    def rivals(self, claim: str) -> list[Rival]:
        """What it would say with the figures that the document gives for the same things."""
        closer: dict[int, Figure] = {}
        others: dict[int, Figure] = {}
        for claimed in _mentions(claim):
            figure = claimed.figure
            own = [it for it in self._mentions if _fits(it.figure, figure)]
            kinds = _kinds(figure)
            if _is_bare(figure) or any(_is_bare(it.figure) for it in own):
                kinds = kinds.union(*(_kinds(it.figure) for it in own))
            alike = [it for it in self._mentions if _kinds(it.figure) & kinds]
            alike = [it for it in alike if not _fits(it.figure, figure)]
            if not alike or _is_label(figure) or (_is_counted(figure) and not own):
                continue
            best = max(alike, key=claimed.likeness)
            theirs, ours = claimed.likeness(best), max(map(claimed.likeness, own), default=0)
            if theirs > ours and theirs >= _CLOSE:
                closer[figure.start] = best.figure
            elif theirs and (theirs >= ours or ours < _IN_PLACE):
                others[figure.start] = best.figure
        # Figures that changed places are only put right together.
        changes = [(closer, True), *(({at: it}, True) for at, it in closer.items())]
        changes += [(others, False), *(({at: it}, False) for at, it in others.items())]
        found = [Rival(_with_figures(claim, new), is_closer) for new, is_closer in changes if new]
        return list(dict.fromkeys(found))[:_MOST_RIVALS]

    def _stating(self, figure: Figure) -> list[_Mention]:
        exact = [it for it in self._mentions if _states(it.figure, figure)]
        return exact or [it for it in self._mentions if _rounds_to(it.figure, figure)]

    def _has_other_unit(self, figure: Figure) -> bool:
        """Whether the document has its numbers only otherwise: mm for cm, or am for pm."""
        if isinstance(figure, Moment) and figure.readings[0].keys() == {"month"}:
            return False  # it counts as a name
        return not _is_bare(figure) and not any(_fits(it.figure, figure) for it in self._mentions)

    def _abbreviates(self, name: str) -> bool:
        """Two letters are the initials of some words in any document."""
        return name.isupper() and len(name) > 2 and name.casefold() in _initials(self._document)

    def _without_other_capitals(self, claim: str) -> str:
        """Any word has one in a heading or a title, or at the start. Initials stand for words."""
        words = _LONG_WORD.findall(claim)
        if len(words) > 1 and all(word[0].isupper() for word in words):
            return ""
        claim = _TITLE.sub(lambda it: "#" if _initials(it[0]) in self._stems else it[0], claim)
        claim = _OPENING.sub(lambda it: f" {it[0]}" if it[0].endswith(NAMES) else "#", claim)
        return _CAPITALISED.sub(lambda it: "#" if self._abbreviates(it[0]) else it[0], claim)

    def _has_new_name(self, claim: str) -> bool:
        """The first word is left out, since any word has a capital there."""
        claim = _without(claim, [it for it in _figures(claim) if self._stating(it)])
        names = (name[0] for name in _CAPITALISED.finditer(claim, 1))
        return any(stem(word) not in self._stems for name in names for word in plain_words(name))


def _initials(text: str) -> str:
    return "".join(word[0] for word in plain_words(text))


def _figures(text: str) -> list[Figure]:
    dates = moments(text)
    return sorted([*dates, *amounts(_without(text, [*dates]))], key=lambda figure: figure.start)


def _without(text: str, figures: list[Figure]) -> str:
    """The text with marks in place of the figures, so that all else keeps its position."""
    for figure in figures:
        text = text[: figure.start] + "#" * len(figure.text) + text[figure.end :]
    return text


def _mentions(sentence: str) -> Iterator[_Mention]:
    if not (figures := _figures(sentence)):
        return
    cuts = [found.start() for found in _CLAUSE_END.finditer(_without(sentence, figures))]
    clauses = [range(*edges) for edges in zip([0, *cuts], [*cuts, len(sentence)], strict=True)]
    shared = [it for it in clauses if not any(figure.start in it for figure in figures)]
    for figure in figures:
        rest = _without(sentence, [figure])
        own = [clause for clause in clauses if figure.start in clause]
        near = _stems(" ".join(rest[clause.start : clause.stop] for clause in own + shared))
        direction = frozenset(_DIRECTION.findall(rest[: figure.start].lower()))
        yield _Mention(figure, near | direction, _stems(rest) | direction)


def _stems(text: str) -> frozenset[str]:
    return frozenset(stem(word.removesuffix("s")) for word in content_words(text))


def _with_figures(claim: str, new: Mapping[int, Figure]) -> str:
    """The claim with another figure at each of these positions."""
    for old in reversed(_figures(claim)):
        if not (figure := new.get(old.start)):
            continue
        start, text = old.start, figure.text
        if isinstance(old, Amount) and isinstance(figure, Amount):
            if not (old.dimensions and figure.dimensions):
                text = old.text.replace(old.numeral, figure.numeral, 1)
            if not figure.equals(old):  # 2.4 million is "over 2 million", but not over itself
                start, text = start - len(old.hedge), figure.hedge + text
        claim = claim[:start] + text + claim[old.end :]
    return claim


def _states(stated: Figure, claimed: Figure) -> bool:
    if isinstance(stated, Moment):
        return isinstance(claimed, Moment) and stated.implies(claimed)
    return isinstance(claimed, Amount) and stated.equals(claimed)


def _rounds_to(stated: Figure, claimed: Figure) -> bool:
    return isinstance(stated, Amount) and isinstance(claimed, Amount) and stated.rounds_to(claimed)


def _fits(stated: Figure, claimed: Figure) -> bool:
    """Whether the two can be one figure, as "7" and "7 pm" can."""
    if isinstance(stated, Moment) and isinstance(claimed, Moment):
        return stated.implies(claimed) or claimed.implies(stated)
    if _is_bare(stated) or _is_bare(claimed):
        return _rounds_to(stated, claimed) or bool(_numbers(stated) & _numbers(claimed))
    return _rounds_to(stated, claimed)


def _numbers(figure: Figure) -> set[Fraction]:
    if isinstance(figure, Amount):
        return {min(figure.readings, key=lambda reading: bool(reading.dimension)).number}
    return set(map(Fraction, re.findall(r"\d+", figure.text))) - {Fraction(0)}


def _kinds(figure: Figure) -> set[str]:
    """Only figures of one kind can be taken for each other."""
    if isinstance(figure, Moment):
        return {"time of day" if figure.is_time else "date"}
    if figure.is_label:
        return set()
    return figure.dimensions or {"year" if _YEAR.fullmatch(figure.text) else "number"}


def _is_bare(figure: Figure) -> bool:
    return isinstance(figure, Amount) and not figure.dimensions


def _is_label(figure: Figure) -> bool:
    return isinstance(figure, Amount) and figure.is_label


def _is_fraction(figure: Figure) -> bool:
    return figure.text.lower().startswith(("half", "a ", "three q")) and "share" in _kinds(figure)


def _is_counted(figure: Figure) -> bool:
    """A summary often says "two", "half" or "an hour" by itself."""
    is_small = _is_bare(figure) and _numbers(figure) <= {1, 2}
    return is_small or _is_fraction(figure) or figure.text.lower().startswith(("a ", "an "))


def _can_spell(stated: Figure, claimed: Figure) -> bool:
    """Half is 50% but not 50, nobody writes "nine%", and "B12" has one spelling."""
    if _is_label(stated) or _is_label(claimed):
        return False
    if _is_bare(stated) and stated.text[0].isalpha():
        return not _SYMBOL.search(claimed.text)
    return not (_is_fraction(stated) and _is_bare(claimed))
