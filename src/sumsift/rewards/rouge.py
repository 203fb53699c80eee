"""ROUGE F against the reference, as a reward."""

from typing import Literal

from sumsift.rewards.reward import Reward, Text
from sumsift.text.rouge import rouge_f


class RougeReward(Reward):
    variant: Literal["rouge1", "rouge2", "rougeL", "rougeLsum"] = "rouge1"

    def score(self, summary: Text, document: Text, reference: Text) -> float:
        return rouge_f(reference.text, summary.text, self.variant)
