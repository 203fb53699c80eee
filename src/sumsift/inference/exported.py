"""An export in memory. `load`, `summarize`, the server and MLflow's model are layers on it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import NamedTuple, Self, TypeVar

from sumsift.core.errors import UnansweredError
from sumsift.core.files import digest_of_value
from sumsift.core.folders import current_files
from sumsift.evaluation.metric import Metric
from sumsift.evaluation.metrics.inference import KeptModels, keeping_models
from sumsift.inference.checking import Checked, check_summaries
from sumsift.inference.reranking import JUDGE, Reranked, load_exported
from sumsift.models.endpoint.replies import FAILED
from sumsift.models.saved import DECODING, exported_decode, trained_columns
from sumsift.text.markup import as_shown

Read = TypeVar("Read")


class Written(NamedTuple):
    """What a model gave for one document."""

    summary: str | None
    problem: str | None = None


class ExportedModel:
    """Once loaded it needs its folder no more, which `train` may therefore replace."""

    def __init__(self, folder: Path) -> None:
        self._decode = exported_decode(folder)  # first, since it checks the files
        self._summariser = load_exported(folder)
        self._lock, self._judges = RLock(), KeptModels()
        self.columns = trained_columns(folder)
        self.version = version_of(folder)
        if isinstance(self._summariser, Reranked) and any(folder.glob(f"{JUDGE}*")):
            with keeping_models(self._judges):  # which are otherwise read at their first use
                self._summariser.rerank.choose(["a"], [["a", "b"]])

    @classmethod
    def load(cls, folder: Path) -> Self:
        return read_whole(folder, cls)

    def write(self, documents: Sequence[str | None]) -> list[Written]:
        """A blank document has no summary. The documents are as `as_read` gives them."""
        texts = [(it or "").replace("\r\n", "\n") for it in documents]  # as CSV is read
        with self._lock, keeping_models(self._judges):
            written = self._outcomes([text for text in dict.fromkeys(texts) if text.strip()])
        return [written.get(text, Written(None)) for text in texts]

    def check(
        self, metric: Metric, documents: Sequence[str | None], summaries: Sequence[str | None]
    ) -> Checked:
        with self._lock, keeping_models(self._judges):
            return check_summaries(metric, documents, summaries)

    def unread(self, documents: Sequence[str]) -> tuple[int, str, float]:
        """How many of them are too long, what is done to those, and the share that is lost."""
        with self._lock:
            stats = self._summariser.input_stats(documents)
        how = "its best passages" if stats.get("passages") else "its beginning"
        return stats["truncated_documents"], how, stats["truncated_share"]

    def unknown_characters(self, document: str) -> list[str]:
        with self._lock:
            return self._summariser.unknown_characters([document])

    def _outcomes(self, texts: Sequence[str]) -> dict[str, Written]:
        if not texts:
            return {}
        try:
            summaries = self._summariser.summarise(texts, self._decode)
        except UnansweredError as error:
            failed = {texts[row]: Written(None, FAILED) for row in error.rows}
            # The replies for the others are stored.
            return failed | self._outcomes([text for text in texts if text not in failed])
        problems = self._summariser.problems(texts, self._decode)
        return {
            text: Written(None if problem and not summary else summary, problem)
            for text, summary, problem in zip(texts, summaries, problems, strict=True)
        }


def as_read(document: str) -> str:
    """A text as it would be read from a file."""
    return as_shown(document) or ""


def version_of(folder: Path) -> str | None:
    """A name for the export that is in the folder now. The next one there has another."""
    with suppress(OSError):
        status = (current_files(folder) / DECODING).stat()
        return digest_of_value([status.st_ino, status.st_mtime_ns])[:12]
    return None


def read_whole(folder: Path, read: Callable[[Path], Read]) -> Read:
    """What `read` gives for the export's files. It starts again if they are replaced meanwhile."""
    while True:
        before = current_files(folder), version_of(folder)
        try:
            result = read(before[0])
        except Exception:
            if before == (current_files(folder), version_of(folder)):
                raise
        else:
            if before == (current_files(folder), version_of(folder)):
                return result
