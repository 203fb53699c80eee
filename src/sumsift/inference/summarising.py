"""Summarising a user's table with an exported model, without losing work to a late failure."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import polars as pl

from sumsift.core import progress
from sumsift.core.errors import InputError, UnansweredError, UnavailableError
from sumsift.corpus.discovery.parts import list_parts
from sumsift.corpus.ingest import column_names
from sumsift.corpus.readers import read_frames
from sumsift.corpus.shards import stacked
from sumsift.corpus.source import Corpus
from sumsift.inference.problems import about_problems
from sumsift.inference.reranking import load_exported
from sumsift.models.base import Summariser
from sumsift.models.decoding import Decode
from sumsift.models.endpoint.replies import FAILED
from sumsift.models.saved import exported_decode, trained_columns

_DOCUMENTS_PER_SAVE = 64
_FORMAT_VERSION = 2  # of a checkpoint: format 1 may hold failed replies

_unfinished: dict[str, dict[str, str]] = {}  # by model, for the calls that name no output

log = logging.getLogger(__name__)


class _Written(NamedTuple):
    """What a model gave for one document."""

    summary: str | None
    problem: str | None


class Checkpoint:
    """The whole summaries so far, by their document's digest: in a hidden file, or in memory."""

    def __init__(self, model: Path, output: Path | None) -> None:
        files = sorted(file for file in model.glob("[!.]*") if file.is_file())
        changed = [(file.resolve(), file.stat().st_mtime_ns) for file in files]
        self._key = _digest(repr([_FORMAT_VERSION, changed]))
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
            self._file.touch(0o600)
            with self._file.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([self._key, summaries]))

    def remove(self) -> None:
        _unfinished.pop(self._key, None)
        if self._file:
            self._file.unlink(missing_ok=True)


@contextmanager
def summarised(
    model: Path, documents: pl.Series, output: Path | None, ids: pl.Series | None = None
) -> Iterator[pl.Series]:
    """The `prediction` for each document. Until the block succeeds, they are kept for a retry.

    A document that the model gives no summary has null, and is named in a warning.
    """
    checkpoint = Checkpoint(model, output)
    texts = [text if text and text.strip() else None for text in documents]
    try:
        written = _summarise(model, list(filter(None, texts)), checkpoint)
        outcomes = [written[text] if text else _Written(None, None) for text in texts]
        _report_problems(outcomes, ids)
        yield pl.Series("prediction", [each.summary for each in outcomes], pl.String)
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
    if own.schema.get("document") == pl.String and source.document in (None, "document"):
        rows = rows.with_columns(own["document"])  # as it was written, also in HTML
    if names == [name for name in rows.columns if name in names]:
        return rows
    columns = {name: own[name] for name in names} | rows.to_dict()
    return pl.DataFrame(columns)


def _summarise(model: Path, texts: Sequence[str], checkpoint: Checkpoint) -> dict[str, _Written]:
    decode, summariser = exported_decode(model), load_exported(model)
    kept = checkpoint.summaries
    written = {text: _Written(kept[_digest(text)], None) for text in texts if _digest(text) in kept}
    missing = [text for text in dict.fromkeys(texts) if text not in written]
    missing.sort(key=len, reverse=True)  # batches of one length need less padding
    with progress.bar("summaries", len(missing)) as advance:
        for first in range(0, len(missing), _DOCUMENTS_PER_SAVE):
            batch = missing[first : first + _DOCUMENTS_PER_SAVE]
            written |= _outcomes(summariser, batch, decode)
            whole = (text for text in batch if not written[text].problem)
            checkpoint.add({_digest(text): written[text].summary or "" for text in whole})
            advance(len(batch))
    stats = summariser.input_stats(texts)
    if count := stats["truncated_documents"]:
        how = "kept their best passages" if stats.get("passages") else "were cut"
        message = (
            "%s documents were longer than the model reads, and %s. It never saw %s of the text."
        )
        log.warning(message, count, how, f"{stats['truncated_share']:.0%}")
    return written


def _outcomes(summariser: Summariser, batch: Sequence[str], decode: Decode) -> dict[str, _Written]:
    try:
        summaries = summariser.summarise(batch, decode)
    except UnansweredError as error:
        failed = {batch[row]: _Written(None, FAILED) for row in error.rows}
        others = [text for text in batch if text not in failed]  # whose replies are stored
        return failed | (_outcomes(summariser, others, decode) if others else {})
    problems = summariser.problems(batch, decode)
    return {
        text: _Written(None if problem and not summary else summary, problem)
        for text, summary, problem in zip(batch, summaries, problems, strict=True)
    }


def _report_problems(outcomes: Sequence[_Written], ids: pl.Series | None) -> None:
    """A warning for each kind of problem, or an error if no document has a summary."""
    names = [f"row {number}" for number in range(1, len(outcomes) + 1)]
    for row, given in enumerate(() if ids is None else ids):
        if given != str(row + 1):
            names[row] += f" (id '{given}')"
    problems = [each.problem for each in outcomes]
    notes = about_problems(names, problems)
    if notes and all(each.summary is None for each in outcomes):
        raise (UnavailableError if FAILED in problems else InputError)(" ".join(notes))
    for note in notes:
        log.warning("%s", note)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
