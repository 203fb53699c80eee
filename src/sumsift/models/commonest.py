"""The baseline that never reads the document: one training summary, whatever it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from sumsift.models.base import Model, Summariser
from sumsift.models.decoding import Decode
from sumsift.models.saved import reading, write_fields
from sumsift.text.overlap import word_overlaps
from sumsift.training.data import TrainingJob, count_rows, read_rows, sample_rows

FILE = "commonest.json"
_MOST_SUMMARIES = 2000  # each is scored against each


class Commonest(Model):
    """It takes the summary that shares most words with the others."""

    needs_device: ClassVar[bool] = False
    supports_training: ClassVar[bool] = False
    supports_untrained: ClassVar[bool] = True
    quoting: ClassVar[tuple[str, ...]] = (FILE,)

    def train(self, job: TrainingJob) -> dict[str, Any]:
        rows = sample_rows(count_rows(job.data.target), _MOST_SUMMARIES)
        chunks = read_rows(job.data.target, rows, ["summary"])
        summaries = [summary for chunk in chunks for summary in chunk["summary"]]
        write_fields(job.out / FILE, summary=summaries[word_overlaps(summaries).sum(0).argmax()])
        return {}

    def load(self, folder: Path, device: str) -> Summariser:
        with reading(folder / FILE) as fields:
            return OneSummary(fields["summary"])


@dataclass(frozen=True)
class OneSummary(Summariser):
    summary: str

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        return [self.summary] * len(documents)
