"""The paper's reward: the share of a summary's subword n-grams that its document has."""

from pydantic import PositiveInt

from sumsift.rewards.reward import Reward, Text
from sumsift.text.ngrams import coverage


class Coverage(Reward):
    n: PositiveInt = 4

    def score(self, summary: Text, document: Text, reference: Text) -> float:
        return coverage(summary.ids, document.ids, self.n)
