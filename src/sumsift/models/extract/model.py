"""The model kind `extract`, which quotes the sentences that the selector ranks highest."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import PositiveInt

from sumsift.models.base import Model, Summariser
from sumsift.models.decoding import Decode
from sumsift.models.extract.selector import Selector, repeats, sampled_pairs
from sumsift.models.saved import reading, write_fields
from sumsift.text.alignment import terms
from sumsift.text.sentences import quotations
from sumsift.training.data import TrainingJob

FILE = "extract.json"


class Extract(Model):
    needs_device: ClassVar[bool] = False

    words: PositiveInt | None = None  # of a summary; None follows the target's summaries

    def train(self, job: TrainingJob) -> dict[str, Any]:
        pairs = list(sampled_pairs([shard for phase in job.data.phases for shard in phase]))
        selector = Selector.learn(pairs)
        length = (
            SummaryLength(self.words, 0)
            if self.words
            else SummaryLength.learn(list(sampled_pairs(job.data.target)))
        )
        write_fields(job.out / FILE, length=asdict(length), weights=selector.weights)
        return {"pairs": len(pairs), "features": len(selector.weights)}

    def load(self, folder: Path, device: str) -> Summariser:
        with reading(folder / FILE) as fields:
            return Extractor(Selector(dict(fields["weights"])), SummaryLength(**fields["length"]))


@dataclass(frozen=True)
class SummaryLength:
    """The words of a summary, as a power of those of its document."""

    factor: float
    power: float
    longest: float = 1e12  # document in training: beyond it, summaries grow no further

    @classmethod
    def learn(cls, pairs: Sequence[tuple[str, str]]) -> Self:
        documents, summaries = np.array([[len(terms(it)) or 1 for it in pair] for pair in pairs]).T
        x, y = np.log(documents), np.log(summaries)
        # The added 1 draws the power towards 0 where the documents are of nearly one length.
        power = np.clip((x - x.mean()) @ y / (1 + len(x) * x.var()), 0, 1)
        factor = summaries.sum() / (documents**power).sum()
        return cls(round(float(factor), 6), round(float(power), 6), int(documents.max()))

    def of(self, document_words: int) -> float:
        return self.factor * math.pow(min(document_words, self.longest), self.power)


@dataclass(frozen=True)
class Extractor(Summariser):
    selector: Selector
    length: SummaryLength

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        return list(map(self._summary, documents))

    def _summary(self, document: str) -> str:
        """The best sentences that come nearest to the length, in their order, one on each line."""
        sentences = quotations(document)
        words = list(map(terms, sentences))
        room = self.length.of(sum(map(len, words)))
        taken: list[int] = []
        for place in self.selector.ranked(words):
            if not words[place] or repeats(words[place], (words[it] for it in taken)):
                continue
            if taken and len(words[place]) / 2 > room:
                break
            taken.append(place)
            room -= len(words[place])
        return "\n".join(sentences[place] for place in sorted(taken))
