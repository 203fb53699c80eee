"""The amounts in an English text, with their values, however they are written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise, product

from text_to_num import Token, find_numbers

# Each unit's spellings and size. Pint would take "a", "in" and "at" for units, and has no money.
_DIMENSIONS = {
    "length": "mm millimetre millimeter 1, cm centimetre centimeter 10, m metre meter 1e3, "
    "km kilometre kilometer 1e6, inch inches 25.4, foot feet ft 304.8, yard 914.4, mile 1609344",
    "mass": "mcg µg μg microgram 1e-6, mg milligram 1e-3, g gram 1, kg kilo kilogram 1e3, "
    "lb pound 453.59237, tonne ton 1e6",
    "volume": "ml cc millilitre milliliter 1, l litre liter 1e3",
    "time": "ms millisecond 1e-3, second sec 1, minute min 60, hour hr h 3600, day 86400, "
    "week wk 604800, month 2629800, year yr 31557600, decade 315576000",
    "share": "% percent pct per-cent percentage-point 1, bp basis-point 0.01",
    "dollars": "$ us$ dollar usd 1, cent ¢ 0.01",
    "euros": "€ euro eur 1, cent 0.01",
    "pounds": "£ gbp pound 1, p pence 0.01",
    "yen": "¥ yen jpy 1",
    "rupees": "₹ rupee inr 1",
    "data": "kb kilobyte 1, mb megabyte 1e3, gb gigabyte 1e6, tb terabyte 1e9",
    "power": "kw kilowatt 1, mw megawatt 1e3, gw gigawatt 1e6",
}
_UNITS = [
    (spelling, dimension, Fraction(unit.split()[-1]))
    for dimension, units in _DIMENSIONS.items()
    for unit in units.split(",")
    for spelling in unit.split()[:-1]
]
_SCALES = {"dozen": 12, "hundred": 100, "lakh": 10**5, "crore": 10**7}
_SCALES |= dict.fromkeys(["thousand", "k"], 10**3)
_SCALES |= dict.fromkeys(["million", "mn", "mln"], 10**6)
_SCALES |= dict.fromkeys(["billion", "bn", "bln"], 10**9)
_SCALES |= dict.fromkeys(["trillion", "tn", "trn"], 10**12)
_SHORT_SCALES = {"m": 10**6, "mm": 10**6, "b": 10**9}  # "5m" may also be a length
_SHARES = {"half": 50, "a quarter": 25, "a fifth": 20, "a tenth": 10, "three quarters": 75}

_SPELLINGS = sorted({*(unit[0] for unit in _UNITS), *_SHORT_SCALES}, key=len, reverse=True)
_UNIT = "|".join(re.escape(spelling).replace(r"\-", "[- ]") for spelling in _SPELLINGS)
_SCALE = "|".join(_SCALES)
_NUMERAL = re.compile(
    rf"""
      (?P<grouped>\d{{1,3}}(?:(?:,\d\d)*(?:,\s?\d{{3}})+|(?:[\u00a0\u202f]\d{{3}})+)(?!\d)(?:\.\d+)?)
    | (?P<dotted>(?<![\d.])\d{{1,3}}(?:\.\d{{3}}){{2,}}(?!\.?\d))
    | (?P<plain>\d+(?:\.\d+)?|(?<![^\s$€£(])\.\d+)
    | \b(?P<half>half[ -]an?)(?=[ -](?:{_SCALE}|hour|day|year|mile)\b)
    | \b(?P<one>an?)(?=\ (?:dozen|hour|day|week|month|year|decade)\b)
    | \b(?P<share>{"|".join(_SHARES).replace(" ", "[ -]")})(?=\ of\b)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BEFORE = re.compile(
    r"""
    (?:\b(?:(?P<above>more\ than|(?:just\ )?over|at\ least)
        | (?P<below>nearly|almost|(?:just\ )?under|(?:less|fewer)\ than)
        | about|around|roughly|approximately|some)\ )?
    (?P<start>)(?:(?P<sign>(?:us)?\$|[€£¥₹]|\b(?:usd|eur|gbp|jpy|inr))\s?)?$
    """,
    re.VERBOSE | re.IGNORECASE,
)
_AFTER = re.compile(
    rf"(?P<half> and a half)?(?:[ -]?(?P<scale>{_SCALE})\b)?"
    rf"(?P<tail>[ -]?(?P<unit>{_UNIT})(?:(?<=[%$€£¥¢])|s?\b))?",
    re.IGNORECASE,
)
_LETTER_BEFORE = re.compile(r"(?<=[A-Za-z])|(?<=[A-Z]-)")
_RANGE = re.compile(r"\s?[-–x×]\s?| (?:to|and|or|by) ")
_TOKEN = re.compile(r"\w+|[^\w -]")
_LONGEST_HEDGE = 20  # characters, with a currency
# The most that a value may differ from "over 2 million", "about 2 million" and "2 million".
_BOUND, _HEDGED, _ROUNDED = Fraction(1, 4), Fraction(1, 10), Fraction(1, 20)


@dataclass(frozen=True)
class Reading:
    number: Fraction
    dimension: str = ""
    size: Fraction = Fraction(1)  # of its unit

    def in_unit_of(self, other: "Reading") -> Fraction | None:
        """Its number in the other's unit, if the two can be compared."""
        if not (self.dimension and other.dimension):
            return self.number
        return self.number * self.size / other.size if self.dimension == other.dimension else None


@dataclass(frozen=True)
class Amount:
    start: int
    text: str  # with its currency and its unit
    numeral: str  # the part of the text that gives the number
    readings: tuple[Reading, ...]  # "5 pounds" has two
    hedge: str = ""  # such as "nearly ", which stands before `start`
    leeway: tuple[Fraction, Fraction] = (Fraction(0), Fraction(0))  # below and above its number
    is_label: bool = False  # whether it is part of a word, as in "Q3", "21st" or "COVID-19"

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def dimensions(self) -> set[str]:
        return {reading.dimension for reading in self.readings} - {""}

    def equals(self, other: "Amount") -> bool:
        return any(gap == 0 for gap in self._gaps(other))

    def rounds_to(self, other: "Amount") -> bool:
        below, above = other.leeway
        return any(-below <= gap <= above for gap in self._gaps(other))

    def _gaps(self, other: "Amount") -> Iterator[Fraction]:
        pairs = list(product(self.readings, other.readings))
        bare = [(a, b) for a, b in pairs if not (a.dimension or b.dimension)]
        for own, theirs in bare or pairs:  # "5m" may be 5 metres, but not 5
            if (number := own.in_unit_of(theirs)) is not None:
                yield number - theirs.number


def amounts(text: str) -> list[Amount]:
    found: list[Amount] = []
    for start, end, number in sorted([*_in_digits(text), *_in_words(text)]):
        if not found or start >= found[-1].end:
            found.append(_amount(text, start, end, number))
    # In "2 to 3 million" and "9 x 4 mm", what follows the last number covers the others.
    for last, first in pairwise(reversed(range(len(found)))):
        own, following = found[first], found[last]
        if own.text.endswith(own.numeral) and _RANGE.fullmatch(text, own.end, following.start):
            found[first] = _in_range(own, following)
    return found


def _in_digits(text: str) -> Iterator[tuple[int, int, Fraction]]:
    for found in _NUMERAL.finditer(text):
        match found.lastgroup:
            case "half":
                yield *found.span(), Fraction(1, 2)
            case "one":
                yield *found.span(), Fraction(1)
            case "share":
                yield *found.span(), Fraction(_SHARES[found[0].lower().replace("-", " ")])
            case "dotted":
                yield *found.span(), Fraction(found[0].replace(".", ""))
            case _ if len(found[0]) < 100:  # Python refuses to read thousands of digits
                yield *found.span(), Fraction(re.sub(r"[,\s]", "", found[0]))


class _Word(Token):  # type: ignore[misc]  # the library has no types
    def __init__(self, text: str) -> None:
        self._text = text

    def text(self) -> str:
        return self._text


def _in_words(text: str) -> Iterator[tuple[int, int, Fraction]]:
    tokens = list(_TOKEN.finditer(text))
    words = [_Word(token[0].lower()) for token in tokens]
    for found in find_numbers(words, "en", threshold=0):
        start, end = tokens[found.start].start(), tokens[found.end - 1].end()
        if not found.is_ordinal:
            yield start, end, Fraction(str(found.value))


def _amount(text: str, start: int, end: int, number: Fraction) -> Amount:
    before = _BEFORE.search(text, max(0, start - _LONGEST_HEDGE), start)
    after = _AFTER.match(text, end)
    assert before  # every part of both patterns is optional
    assert after
    written, unit = text[start:end], (after["unit"] or "").lower().replace(" ", "-")
    scale = _SCALES.get((after["scale"] or "").lower(), 1)
    if after["half"]:
        number += Fraction(1, 2)
    if written.lower().replace("-", " ") in _SHARES:
        unit = "%"
    if before["sign"] and unit in _SHORT_SCALES:
        scale, end = _SHORT_SCALES[unit], after.end()
    else:
        end = after.start("tail") if after["tail"] else after.end()
    spelling = (before["sign"] or unit).lower()
    readings = [
        Reading(number * scale, dimension, size)
        for own, dimension, size in _UNITS
        if own == spelling
    ]
    if spelling in ("m", "b") and after["tail"] == after["unit"]:
        readings.append(Reading(number * _SHORT_SCALES[spelling]))
        end = after.end()
    first, last = before.start("start"), after.end()
    return Amount(
        first,
        text[first:last],
        text[start:end],
        tuple(readings or [Reading(number * scale)]),
        text[before.start() : first],
        _leeway(written, number, scale, before, is_share=unit in ("%", "percent", "per-cent")),
        is_label=bool(_LETTER_BEFORE.match(text, first)) or text[last : last + 1].isalpha(),
    )


def _leeway(
    written: str, number: Fraction, scale: int, before: re.Match[str], *, is_share: bool
) -> tuple[Fraction, Fraction]:
    """How far a value may lie from a round number. A dose or a count without a hedge is exact."""
    is_hedged = before.start() < before.start("start")
    if not (is_hedged or is_share or scale >= 1000):
        return Fraction(0), Fraction(0)
    step = Fraction(1, 10 ** len(written.partition(".")[2]))
    while is_hedged and "." not in written and number and number % (10 * step) == 0:
        step *= 10
    if before["above"] or before["below"]:
        gap = min(step, number * _BOUND) * scale
        return (Fraction(0), gap) if before["above"] else (gap, Fraction(0))
    gap = min(step / 2, number * (_HEDGED if is_hedged else _ROUNDED)) * scale
    return gap, gap


def _in_range(first: Amount, last: Amount) -> Amount:
    own = first.readings[0]
    units = [own] if own.dimension else last.readings
    numbers = {own.number}
    for scale in (10**3, 10**6, 10**9):
        if not last.numeral[-1].isdigit() and 1 <= last.readings[0].number / scale < 1000:
            numbers.add(own.number * scale)
    readings = [replace(unit, number=number) for number in sorted(numbers) for unit in units]
    return replace(first, readings=tuple(readings))
