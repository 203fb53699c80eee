"""A weighted sum of rewards."""

from typing import Annotated

from pydantic import Field, SerializeAsAny

from sumsift.rewards.reward import Reward, Text
from sumsift.settings import OneOrMore, Settings


class Part(Settings):
    reward: SerializeAsAny[Reward]
    weight: float = 1.0  # a negative one makes a penalty


class Mix(Reward):
    parts: Annotated[tuple[Part, ...], OneOrMore] = Field(min_length=1)

    def score(self, summary: Text, document: Text, reference: Text) -> float:
        return sum(
            part.weight * part.reward.score(summary, document, reference) for part in self.parts
        )
