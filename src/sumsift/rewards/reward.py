"""The interface of a reward, and the weighted sum of rewards."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field, SerializeAsAny

from sumsift.core.components import Component
from sumsift.core.settings import OneOrMore, Settings

MOST_IDS = 32_768  # of a document: more than a model reads, and it is tokenised at every step


@dataclass(frozen=True)
class Text:
    text: str
    ids: Sequence[int]  # the model's subwords, without special tokens or padding


class Reward(Component):
    """Scores a summary that the model wrote in training. Its fields are its settings."""

    built_in: ClassVar[Mapping[str, str]] = {
        "coverage": "sumsift.rewards.coverage:CoverageReward",
        "important_coverage": "sumsift.rewards.coverage:ImportantCoverage",
        "mix": "sumsift.rewards.reward:Mix",
        "rouge": "sumsift.rewards.rouge:RougeReward",
    }

    @abstractmethod
    def score(self, summary: Text, document: Text, reference: Text) -> float:
        """A finite number, higher for a better summary, and best kept between 0 and 1.

        The summary may be empty. The document's text is whole, however little of it the model
        read, and its ids are the first `MOST_IDS`.
        """


class WeightedReward(Settings):
    reward: SerializeAsAny[Reward]
    weight: float = 1.0  # a negative one makes a penalty


class Mix(Reward):
    parts: Annotated[tuple[WeightedReward, ...], OneOrMore] = Field(min_length=1)

    def score(self, summary: Text, document: Text, reference: Text) -> float:
        return sum(
            part.weight * part.reward.score(summary, document, reference) for part in self.parts
        )
