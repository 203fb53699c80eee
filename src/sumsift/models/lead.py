"""The baseline that needs no training: the first sentences of the document."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, ClassVar

from pydantic import PositiveInt

from sumsift.models.base import Model, Summariser
from sumsift.models.decoding import Decode
from sumsift.models.saved import reading, write_fields
from sumsift.text.sentences import prose_sentences, sentences
from sumsift.training.data import TrainingJob, read_pairs

FILE = "lead.json"
_MOST_SENTENCES = 30
_PAIRS = 2000  # enough for a mean length


class Lead(Model):
    needs_device: ClassVar[bool] = False
    supports_untrained: ClassVar[bool] = True

    sentences: PositiveInt | None = None  # None follows the length of the target's summaries

    def train(self, job: TrainingJob) -> dict[str, Any]:
        count = self.sentences or _nearest_count(islice(read_pairs(job.data.target[:1]), _PAIRS))
        write_fields(job.out / FILE, sentences=count, unwrap=True)
        return {"sentences": count}

    def load(self, folder: Path, device: str) -> Summariser:
        with reading(folder / FILE) as fields:
            return LeadSummariser(fields["sentences"], fields.get("unwrap", False))


@dataclass(frozen=True)
class LeadSummariser(Summariser):
    count: int
    unwrap: bool = True  # an older model's count was fitted to lines as they stand

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        split = prose_sentences if self.unwrap else sentences
        return ["\n".join(split(document)[: self.count]) for document in documents]


def _nearest_count(pairs: Iterable[tuple[str, str]]) -> int:
    """As many sentences as come nearest, on average, to the length of the summaries."""
    excess = [0] * _MOST_SENTENCES
    for document, summary in pairs:
        lengths = [len(sentence) for sentence in prose_sentences(document)] + [0] * _MOST_SENTENCES
        for index, length in enumerate(accumulate(lengths[:_MOST_SENTENCES])):
            excess[index] += length - len(summary)
    return 1 + min(range(_MOST_SENTENCES), key=lambda index: abs(excess[index]))
