"""Warnings, and which of them belong on the first screen."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto

_ON_THE_FIRST_SCREEN = 3


class Concern(IntEnum):
    """What a warning is about, the gravest first."""

    FAILED = auto()
    # The scores mislead.
    GENERATED = auto()
    COPIES = auto()
    LANGUAGE = auto()
    # The summaries are faulty.
    DOUBTFUL = auto()
    EMPTY = auto()
    SAME = auto()
    REPEATS = auto()
    REPLIES = auto()
    CUT_OFF = auto()
    SHORTCUT = auto()
    WEAK = auto()  # which the system's verdict says too
    # The experiment could be better.
    POOL = auto()
    DILUTED = auto()
    UNFINISHED = auto()
    PRECISION = auto()
    ONE_SEED = auto()


RUINOUS = (Concern.DOUBTFUL, Concern.EMPTY, Concern.REPEATS)  # whatever a system's score is


@dataclass(frozen=True)
class Caution:
    """A warning. Only its public part goes with an exported model."""

    concern: Concern
    public: str  # it has no text, id or path of the user's
    private: str = ""  # an example, or what to do
    system: str | None = None  # None is the whole experiment

    def __str__(self) -> str:
        return f"{self.public} {self.private}".rstrip()


def gravest_first(cautions: Iterable[Caution], chosen: str | None) -> list[Caution]:
    """The warnings in order, with those about other systems than the chosen one last."""
    return sorted(cautions, key=lambda it: (it.system not in (None, chosen), it.concern))


def divided(cautions: Iterable[Caution], chosen: str | None) -> tuple[list[Caution], list[Caution]]:
    """The few warnings for the first screen, of which no two are alike, and the rest."""
    first: dict[Concern, Caution] = {}
    rest = []
    for caution in gravest_first(cautions, chosen):
        if caution.concern in (Concern.WEAK, *first) or len(first) == _ON_THE_FIRST_SCREEN:
            rest.append(caution)
        else:
            first[caution.concern] = caution
    return list(first.values()), rest
