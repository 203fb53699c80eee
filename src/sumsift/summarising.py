"""Summarising a user's table with an exported model, without losing work to a late failure."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import polars as pl

from sumsift import progress
from sumsift.corpus.discovery.parts import list_parts
from sumsift.corpus.ingest import column_names
from sumsift.corpus.readers import read_frames
from sumsift.corpus.shards import stacked
from sumsift.experiment.data import Corpus
from sumsift.models.saved import exported_decode, trained_columns
from sumsift.reranking import load_exported

_DOCUMENTS_PER_SAVE = 64

_unfinished: dict[str, dict[str, str]] = {}  # by model, for the calls that name no output

log = logging.getLogger(__name__)


class Checkpoint:
    """The summaries so far, by their document's digest: in a hidden file, or else in memory."""

    def __init__(self, model: Path, output: Path | None) -> None:
        files = sorted(file for file in model.glob("[!.]*") if file.is_file())
        self._key = _digest(repr([(file.resolve(), file.stat().st_mtime_ns) for file in files]))
        self._file = output.with_name(f".sumsift-{_digest(output.name)}") if output else None
        self.summaries = {} if output else _unfinished.setdefault(self._key, {})
        if self._file and self._file.exists():
            for line in self._file.read_bytes().splitlines():
                with suppress(ValueError):  # a line that was cut off
                    key, summaries = json.loads(line)
                    self.summaries.update(summaries if key == self._key else {})

    def add(self, summaries: dict[str, str]) -> None:
        self.summaries.update(summaries)
        if self._file:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([self._key, summaries]))

    def remove(self) -> None:
        _unfinished.pop(self._key, None)
        if self._file:
            self._file.unlink(missing_ok=True)


@contextmanager
def summarised(model: Path, documents: pl.Series, output: Path | None) -> Iterator[pl.Series]:
    """The `prediction` for each document. Until the block succeeds, they are kept for a retry."""
    checkpoint = Checkpoint(model, output)
    texts = [text if text and text.strip() else None for text in documents]
    try:
        _summarise(model, list(filter(None, texts)), checkpoint)
        summaries = [text and checkpoint.summaries[_digest(text)] for text in texts]
        yield pl.Series("prediction", summaries, pl.String)
    except BaseException:
        if done := len(checkpoint.summaries):
            log.warning("%s summaries are kept. The same command goes on from there.", done)
        raise
    checkpoint.remove()


def with_trained_columns(source: Corpus, model: Path) -> Corpus:
    """Where no column is named, it takes the one that the model was trained on, if it has it."""
    if not (trained := trained_columns(model)):
        return source
    headers = [set(column_names(part, source.options)) for part in list_parts(source.path)]
    free = set.intersection(*headers) - {source.document, source.summary, source.id}
    taken = {
        role: next((name for name in names if name in free), None)
        for role, names in trained.items()
        if role in ("document", "id") and getattr(source, role) is None
    }
    return source.model_copy(update=taken)


def with_own_columns(rows: pl.DataFrame, source: Corpus) -> pl.DataFrame:
    """The file's columns under their own names and in their order, then those named by role."""
    frames = (pl.concat(read_frames(part, source.options)) for part in list_parts(source.path))
    own = stacked(frame.filter(pl.any_horizontal(pl.all().is_not_null())) for frame in frames)
    names = [name for name in own.columns if name and "\0" not in name]
    if names == [name for name in rows.columns if name in names]:
        return rows
    columns = {name: own[name] for name in names} | rows.to_dict()
    return pl.DataFrame(columns)


def _summarise(model: Path, texts: Sequence[str], checkpoint: Checkpoint) -> None:
    decode, summariser = exported_decode(model), load_exported(model)
    missing = [text for text in dict.fromkeys(texts) if _digest(text) not in checkpoint.summaries]
    missing.sort(key=len, reverse=True)  # batches of one length need less padding
    with progress.bar("summaries", len(missing)) as advance:
        for first in range(0, len(missing), _DOCUMENTS_PER_SAVE):
            batch = missing[first : first + _DOCUMENTS_PER_SAVE]
            summaries = summariser.summarise(batch, decode)
            checkpoint.add(dict(zip(map(_digest, batch), summaries, strict=True)))
            advance(len(batch))
    stats = summariser.input_stats(texts)
    if count := stats["truncated_documents"]:
        how = "kept their best passages" if stats.get("passages") else "were cut"
        message = (
            "%s documents were longer than the model reads, and %s. It never saw %s of the text."
        )
        log.warning(message, count, how, f"{stats['truncated_share']:.0%}")
    for problem, count in Counter(filter(None, summariser.problems(texts, decode))).items():
        log.warning("%s replies were %s.", count, problem)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
