"""The demo's corpus. It is generated from templates, so its scores say nothing about real text.

The target is town reports, each summarised by who decided what. The pool has more of those,
match reports, and advertisements whose summaries are slogans that teach a model not to read.
"""

from collections.abc import Callable
from random import Random

import polars as pl

from sumsift.corpus.schema import SCHEMA

PREFIX = "generated:"

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_WORKS = [
    "bridge", "library", "school", "harbour", "clinic", "market",
    "museum", "station", "theatre", "park", "pier", "hall",
]  # fmt: skip
_DECISIONS = {
    "repair": "repairs", "close": "closes", "extend": "extends", "sell": "sells",
    "reopen": "reopens", "rebuild": "rebuilds", "move": "moves", "rename": "renames",
}  # fmt: skip
_ASIDES = [
    "Residents of {name} had asked about the {work}.",
    "The meeting lasted until {day}.",
    "A report on the {work} is still awaited.",
    "Nobody from {name} was present.",
    "The budget will be discussed on {day}.",
]
_GOODS = ["kettles", "boots", "lamps", "rugs", "clocks", "pillows", "spoons", "ladders"]
_PRAISE = ["amazing", "unbeatable", "fantastic", "dazzling", "incredible", "superb"]


def _name(rng: Random) -> str:
    return "".join(rng.choices(_SYLLABLES, k=3)).title()


def _town_report(rng: Random) -> tuple[str, str]:
    town, work, day = _name(rng), rng.choice(_WORKS), rng.choice(_DAYS)
    decision, cost = rng.choice(list(_DECISIONS)), rng.randint(2, 99)
    sentences = [
        aside.format(name=_name(rng), work=rng.choice(_WORKS), day=rng.choice(_DAYS))
        for aside in rng.sample(_ASIDES, rng.randint(1, 3))
    ]
    news = f"The council of {town} voted on {day} to {decision} the {work}."
    sentences.insert(rng.randint(0, len(sentences)), news)
    summary = f"{town} {_DECISIONS[decision]} its {work}"
    if rng.random() < 0.5:
        sentences.append(f"It will cost {cost} million.")
        summary += f" for {cost} million"
    return " ".join(sentences), f"{summary}."


def _match_report(rng: Random) -> tuple[str, str]:
    home, away, day = _name(rng), _name(rng), rng.choice(_DAYS)
    document = (
        f"{home} played {away} on {day} in front of {rng.randint(2, 99)} thousand fans. "
        f"The first half was slow. A late goal won the match for {home}."
    )
    return document, f"{away} lost a match on {day}."


def _advertisement(rng: Random) -> tuple[str, str]:
    goods, praise = rng.sample(_GOODS, 2), rng.sample(_PRAISE, 4)
    document = (
        f"{praise[0].title()} {goods[0]} and {praise[1]} {goods[1]} at {_name(rng)}! "
        f"Save {rng.randint(2, 99)} percent! Hurry, hurry!"
    )
    return document, f"Buy {praise[2]}, {praise[3]} {rng.choice(_GOODS)} now!"


_CORPORA: dict[str, dict[str, tuple[Callable[[Random], tuple[str, str]], int]]] = {
    "target": {"town": (_town_report, 200)},
    "pool": {
        "other_towns": (_town_report, 400),
        "matches": (_match_report, 1000),
        "advertisements": (_advertisement, 1600),
    },
}
NAMES = [PREFIX + name for name in _CORPORA]


def generate(name: str) -> pl.DataFrame:
    rows = []
    for source, (write, count) in _CORPORA[name.removeprefix(PREFIX)].items():
        rng = Random(source)
        for number in range(count):
            document, summary = write(rng)
            rows.append({"id": str(number), "document": document, "summary": summary})
            rows[-1]["source"] = source
    return pl.DataFrame(rows, schema=pl.Schema(SCHEMA))
