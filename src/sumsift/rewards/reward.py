"""The interface of a reward."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sumsift.components import Component


@dataclass(frozen=True)
class Text:
    text: str
    ids: Sequence[int]  # the model's subwords, without special tokens or padding


class Reward(Component):
    """Scores a summary that the model wrote in training. Its fields are its settings."""

    built_in: ClassVar[Mapping[str, str]] = {
        "coverage": "sumsift.rewards.coverage:Coverage",
        "important_coverage": "sumsift.rewards.important_coverage:ImportantCoverage",
        "mix": "sumsift.rewards.mix:Mix",
        "rouge": "sumsift.rewards.rouge:Rouge",
    }

    @abstractmethod
    def score(self, summary: Text, document: Text, reference: Text) -> float:
        """A finite number, higher for a better summary, and best kept between 0 and 1.

        The summary may be empty. The document is whole, however little of it the model read.
        """
