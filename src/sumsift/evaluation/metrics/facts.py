"""Numbers, units and names that a claim has and its document lacks. Models overlook them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from sumsift.evaluation.metrics.evidence import plain_words, stem

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())}
_VALUES |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}

# Each group holds units that can be taken for each other, and each unit its spellings.
_UNITS = [
    "mm millimetre millimeter, cm centimetre centimeter, metre meter, km kilometre kilometer, "
    "inch inches, foot feet ft, yard, mile",
    "mcg µg μg microgram, mg milligram, g gram, kg kilo kilogram, lb, tonne ton, "
    "ml cc millilitre milliliter, l litre liter",
    "second sec, minute min, hour hr h, day, week wk, month, year yr",
    "hundred, thousand k, million mn, billion bn, trillion",
    "$ dollar usd, € euro eur, £ gbp, ¥ yen",
    "kb kilobyte, mb megabyte, gb gigabyte, tb terabyte",
    "kw kilowatt, mw megawatt, gw gigawatt",
    "am a.m, pm p.m",
]
_UNIT = {
    spelling + plural: (group, unit)
    for group, units in enumerate(_UNITS)
    for unit, spellings in enumerate(units.split(","))
    for spelling in spellings.split()
    for plural in ("", "s")
}
_QUANTITY = re.compile(
    rf"(?P<sign>[$€£¥]\s?)?(?:(?P<digits>\d+(?:,\s?\d{{3}}(?!\d))*(?:\.\d+)?|(?<!\S)\.\d+)"
    rf"|\b(?:(?P<tens>{'|'.join(_TENS.split())})[- ])?(?P<word>{'|'.join(_VALUES)})\b)"
    r"(?=(?:\s?[x×]\s?[\d.]+){0,2}[\s-]?(?P<unit>[ap]\.m|[^\W\d]+)|)"
)
_CAPITALISED = re.compile(r"\b[A-Z][^\W\d_]+")


class Facts:
    """What one document states."""

    def __init__(self, document: str) -> None:
        self._stems = set(map(stem, plain_words(document)))
        self._units: defaultdict[Decimal, set[tuple[int, int]]] = defaultdict(set)
        # "3, 200" is two numbers, or one in a corpus that was tokenised.
        for value, units in _quantities(f"{document}\n{document.replace(', ', '; ')}"):
            self._units[value] |= units

    def kinds_of_new(self, claim: str) -> int:
        return self.has_new_number(claim) + self.has_other_unit(claim) + self.has_new_name(claim)

    def has_new_number(self, claim: str) -> bool:
        """A bare one or two is left out, since a summary often counts so far by itself."""
        return any(
            value not in self._units and (units or value not in (1, 2))
            for value, units in _quantities(claim)
        )

    def has_other_unit(self, claim: str) -> bool:
        """Whether the document gives one of its numbers only in another unit, as mm for cm."""
        return any(
            unit not in (stated := self._units.get(value, set()))
            and unit[0] in (group for group, _ in stated)
            for value, units in _quantities(claim)
            for unit in units
        )

    def has_new_name(self, claim: str) -> bool:
        """The first word is left out, since any word has a capital there."""
        names = (name[0] for name in _CAPITALISED.finditer(claim, 1))
        return any(stem(word) not in self._stems for name in names for word in plain_words(name))


def _quantities(text: str) -> Iterator[tuple[Decimal, set[tuple[int, int]]]]:
    for found in _QUANTITY.finditer(text.lower()):
        if digits := found["digits"]:
            value = Decimal(re.sub(r"[,\s]", "", digits))
        else:
            value = Decimal(_VALUES[found["word"]] + _VALUES.get(found["tens"], 0))
        sign, unit = ((found[part] or "").strip() for part in ("sign", "unit"))
        spellings = sign, "million" if sign and unit == "m" else unit
        yield value, {_UNIT[spelling] for spelling in spellings if spelling in _UNIT}
