"""Whether a newly trained model may replace the one in the folder."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from sumsift.core.files import digest_of_value
from sumsift.evaluation.statistics import Difference, difference
from sumsift.report.results import Results
from sumsift.report.wording import metric_name

_FEWEST_SHARED = 10


class Standing(BaseModel):
    """How an exported model did on its held-out pairs, before it learnt from them."""

    system: str
    is_reliable: bool
    column: str
    scores: dict[str, float]  # by the digest of a pair

    @classmethod
    def of(cls, system: str, results: Results) -> Self:
        column = results.experiment.evaluation.primary_column
        pairs = map(digest_of_value, results.records["document", "summary"].rows())
        scored = zip(pairs, results.written(system)[column], strict=True)
        scores = {pair[:16]: score for pair, score in scored if score is not None}
        return cls(system=system, is_reliable=results.is_reliable, column=column, scores=scores)

    def loss_to(self, holder: Self) -> str | None:
        """Why the holder should stay, if it should."""
        gain = self._gain_over(holder)
        if gain and gain.high < 0:
            return (
                f"the new one is clearly worse, by {-gain.difference:.3f} in "
                f"{metric_name(self.column)} on the {gain.documents} pairs that both held out"
            )
        if holder.is_reliable and not self.is_reliable and not (gain and gain.difference >= 0):
            return "that one could be recommended, and the new one cannot"
        return None

    def against(self, holder: Self) -> str:
        if not (gain := self._gain_over(holder)):
            return "The two held out too few of the same pairs to be compared."
        return (
            f"On the {gain.documents} pairs that both held out, the new model has "
            f"{gain.difference:+.3f} in {metric_name(self.column)}, and very likely "
            f"{gain.low:+.3f} to {gain.high:+.3f}."
        )

    def _gain_over(self, holder: Self) -> Difference | None:
        shared = sorted(self.scores.keys() & holder.scores.keys())
        if len(shared) < _FEWEST_SHARED or self.column != holder.column:
            return None
        return difference(*(np.array([[it.scores[n] for n in shared]]) for it in (self, holder)))
