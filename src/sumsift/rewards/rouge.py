"""ROUGE F against the reference, as a reward."""

from typing import Literal

from sumsift.evaluation.metrics.rouge import rouge_f
from sumsift.rewards.reward import Reward, Text


class Rouge(Reward):
    variant: Literal["rouge1", "rouge2", "rougeL", "rougeLsum"] = "rouge1"

    def score(self, summary: Text, document: Text, reference: Text) -> float:
        return rouge_f(reference.text, summary.text, self.variant)
