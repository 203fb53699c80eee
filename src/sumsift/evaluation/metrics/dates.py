"""The dates and times of day in an English text, however they are written."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from dateutil import parser
from text_to_num import alpha2digit

_MONTHS = "January February March April May June July August September October November December"
_FULL_MONTH = "|".join(_MONTHS.split())
_MONTH = rf"(?:{_FULL_MONTH}|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)(?:\.(?=\ \d))?)"
_ORDINALS = r"first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|[a-z]+teen)th"
_DAY = rf"(?:\d\d?(?:st|nd|rd|th)?|(?:t[a-z]+ty[- ])?(?:{_ORDINALS})|t[a-z]+tieth)"
_YEAR = r"(?:1[5-9]|2[01])\d\d"
_HOUR = r"(?:\d\d?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
_HALF_DAY = r"\ ?[ap](?:\.m\.?|m\b)"
# dateutil reads a date but cannot find one, and dateparser's search takes "to" and "sat" for dates.
_MOMENT = re.compile(
    rf"""
    (?:(?<![\w$€£.:/])|(?<=\dT))(?:
      (?P<date>
          {_YEAR}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?(?!\d)
        | (?P<either>\d\d?(?:[-.]\d\d?[-.]{_YEAR}|/\d\d?/(?:{_YEAR}|\d\d)))\b
        | {_DAY}(?:\ of)?[ -](?!(?-i:may)\ [a-z]){_MONTH}(?:,?[ -]{_YEAR})?\b
        | {_MONTH}\ (?:the\ )?{_DAY}(?:,?\ {_YEAR})?\b(?![.,:]\d)
        | {_MONTH},?\ {_YEAR}\b
        | (?<=[a-z]\ )(?-i:{_FULL_MONTH})\b
      )
    | (?:(?P<part>half\ past|quarter\ past|quarter\ to)\ )?(?P<time>
          \d\d?:\d\d(?::\d\d)?(?!\d)(?:{_HALF_DAY})?
        | {_HOUR}(?:\.\d\d)?(?:{_HALF_DAY}|\ o['’]clock)
        | (?(part){_HOUR}|(?:noon|midday|midnight))\b
      )
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NAMED_TIMES = {"noon": "12 pm", "midday": "12 pm", "midnight": "12 am"}
_MINUTES = {"half past": 30, "quarter past": 15, "quarter to": -15}
# A field that a date lacks is taken from the default, so it differs between these two.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 2)

Fields = dict[str, int]


@dataclass(frozen=True)
class Moment:
    start: int
    text: str
    readings: tuple[Fields, Fields]
    """They differ where the notation is open: day or month first, morning or afternoon."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_time(self) -> bool:
        return "hour" in self.readings[0]

    def implies(self, other: "Moment") -> bool:
        """Whether it says all that the other does, as 2024-03-05 does of March 2024."""
        pairs = zip(self.readings, other.readings, strict=True)
        return any(theirs.items() <= own.items() for own, theirs in pairs)


def moments(text: str) -> list[Moment]:
    matches = list(_MOMENT.finditer(text))
    # One date such as 25/03/2024 shows the order of all the others.
    numbers = [re.split(r"\D", found["either"]) for found in matches if found["either"]]
    orders = {int(a) > 12 for a, b, _ in numbers if max(int(a), int(b)) > 12}
    first, second = [*orders, *orders] if len(orders) == 1 else (True, False)
    read = []
    for found in matches:
        try:
            if found["time"]:
                readings = _time(found["time"].lower(), (found["part"] or "").lower())
            elif found["either"]:
                readings = _date(found[0], day_first=first), _date(found[0], day_first=second)
            else:
                readings = _date(found[0]), _date(found[0])
        except ValueError:  # such as 31 June, or a score of 45:30
            continue
        read.append(Moment(found.start(), found[0], readings))
    return read


def _date(text: str, *, day_first: bool = False) -> Fields:
    text = alpha2digit(text.lower(), "en", threshold=0).replace(" the ", " ")
    one, other = (parser.parse(text, default=it, dayfirst=day_first) for it in _DEFAULTS)
    names = ("year", "month", "day")
    return {it: getattr(one, it) for it in names if getattr(one, it) == getattr(other, it)}


def _time(text: str, part: str) -> tuple[Fields, Fields]:
    text = alpha2digit(_NAMED_TIMES.get(text, text), "en", threshold=0)
    clock = re.sub(r"(?<=\d)\.(?=\d)", ":", re.sub(" o.clock", "", text))
    time = parser.parse(f"{clock}:00" if clock.isdigit() else clock, default=_DEFAULTS[0])
    is_open = "m" not in clock and not clock.startswith("0") and time.hour <= 12
    time += timedelta(minutes=_MINUTES.get(part, 0))
    fields = {"hour": time.hour, "minute": time.minute}
    if not is_open:
        return fields, fields
    return fields | {"hour": time.hour % 12}, fields | {"hour": time.hour % 12 + 12}
