"""Summarising a user's table with an exported model: the public `load` and `summarize`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from sumsift.core import progress
from sumsift.core.entry import entry_point
from sumsift.core.errors import InputError, UnavailableError
from sumsift.core.files import PathLike, expand_user
from sumsift.corpus.discovery.parts import list_parts
from sumsift.corpus.ingest import column_names, read_rows_of
from sumsift.corpus.output import checked_output, write_rows
from sumsift.corpus.readers import read_frames
from sumsift.corpus.shards import beside, stacked
from sumsift.corpus.sheet import checking_sheet
from sumsift.corpus.source import Corpus, CorpusLike, for_one_call
from sumsift.evaluation.metric import Metric
from sumsift.inference.checking import NOT_JUDGED, checking_metric
from sumsift.inference.checkpoint import Checkpoint, digest
from sumsift.inference.exported import ExportedModel, Written, read_whole
from sumsift.inference.problems import about_problems
from sumsift.models.endpoint.replies import FAILED
from sumsift.models.saved import exported_decode, trained_columns

Check = bool | str | Mapping[str, Any] | Metric
Columns = Mapping[str, Sequence[str]]  # role → its names in the files that a model was trained on

_DOCUMENTS_PER_SAVE = 64

log = logging.getLogger(__name__)


class LoadedModel:
    """An exported model, in memory. Threads may share it, and then take turns."""

    def __init__(self, model: ExportedModel) -> None:
        self._model = model

    @entry_point
    def summarize(
        self, documents: CorpusLike, *, output: PathLike | None = None, check: Check = False
    ) -> pl.DataFrame:
        """What `sumsift.summarize` gives, without loading the model again."""
        table = _Table.read(documents, lambda: self._model.columns, output, check)
        return table.summarised(self._model)


@entry_point
def load(model: PathLike) -> LoadedModel:
    """The model in a folder that `train` or `export` wrote."""
    return LoadedModel(ExportedModel.load(expand_user(model)))


@entry_point
def summarize(
    model: PathLike, documents: CorpusLike, *, output: PathLike | None = None, check: Check = False
) -> pl.DataFrame:
    """Every row of the file, with an exported model's `prediction`: null where it wrote none.

    `check` adds `doubt`, `evidence`, and the columns of `faithfulness` or of the metric that it
    gives. An `output` in .xlsx is then a sheet for checking and correcting.
    """
    folder = expand_user(model)

    def columns() -> Columns:
        read_whole(folder, exported_decode)  # each mistake is named before the slow loading
        return read_whole(folder, trained_columns)

    table = _Table.read(documents, columns, output, check)
    return table.summarised(ExportedModel.load(folder))


@dataclass(frozen=True)
class _Table:
    """The user's rows, and what is to be done with them."""

    records: pl.DataFrame  # as the model reads them
    rows: pl.DataFrame  # as they are given back
    out: Path | None
    metric: Metric | None

    @classmethod
    def read(
        cls,
        documents: CorpusLike,
        trained: Callable[[], Columns],
        output: PathLike | None,
        check: Check,
    ) -> Self:
        with for_one_call(documents) as source:
            out = checked_output(output, [source])
            source = _with_trained_columns(source, trained())
            metric = checking_metric(check) if check else None
            records = read_rows_of(source, ["document"])
            return cls(records, _with_own_columns(records, source), out, metric)

    def summarised(self, model: ExportedModel) -> pl.DataFrame:
        """Until the output is written, the summaries are kept for a retry."""
        checkpoint = Checkpoint(str(model.version), self.out)
        try:
            rows = beside(self.rows, self._added(model, checkpoint))
            if self.out and self.metric and self.out.suffix.lower() == ".xlsx":
                write_rows([checking_sheet(rows, self.metric.columns()[0])], self.out)
            elif self.out:
                write_rows([rows], self.out)
        except BaseException:
            if done := len(checkpoint.summaries):
                log.warning("%s summaries are kept. The same command goes on from there.", done)
            raise
        checkpoint.remove()
        return rows

    def _added(self, model: ExportedModel, checkpoint: Checkpoint) -> pl.DataFrame:
        documents = self.records["document"].to_list()
        written = _summarise(model, [it for it in documents if it and it.strip()], checkpoint)
        outcomes = [written.get(text, Written(None)) for text in documents]
        _report_problems(outcomes, self.records["id"])
        summaries = [each.summary for each in outcomes]
        added = pl.Series("prediction", summaries, pl.String).to_frame()
        if not self.metric:
            return added
        checked = model.check(self.metric, documents, summaries)
        if checked.unjudged:
            log.warning(
                "%s of the documents are in another language. %s", len(checked.unjudged), NOT_JUDGED
            )
        return added.hstack(checked.columns)


def _with_trained_columns(source: Corpus, trained: Columns) -> Corpus:
    """Where no column is named, it takes the one that the model was trained on, if it has it."""
    if not trained:
        return source
    headers = [set(column_names(part, source.options)) for part in list_parts(source.path)]
    free = set.intersection(*headers) - {source.document, source.summary, source.id}
    taken = {
        role: next((name for name in names if name in free), None)
        for role, names in trained.items()
        if role in ("document", "id") and getattr(source, role) is None
    }
    return source.model_copy(update=taken)


def _with_own_columns(rows: pl.DataFrame, source: Corpus) -> pl.DataFrame:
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


def _summarise(
    model: ExportedModel, texts: Sequence[str], checkpoint: Checkpoint
) -> dict[str, Written]:
    kept = checkpoint.summaries
    written = {text: Written(kept[digest(text)]) for text in texts if digest(text) in kept}
    missing = [text for text in dict.fromkeys(texts) if text not in written]
    missing.sort(key=len, reverse=True)  # batches of one length need less padding
    with progress.bar("summaries", len(missing)) as advance:
        for first in range(0, len(missing), _DOCUMENTS_PER_SAVE):
            batch = missing[first : first + _DOCUMENTS_PER_SAVE]
            written.update(zip(batch, model.write(batch), strict=True))
            whole = (text for text in batch if not written[text].problem)
            checkpoint.add({digest(text): written[text].summary or "" for text in whole})
            advance(len(batch))
    count, part, share = model.unread(texts)
    if count:
        log.warning(
            "%s documents were longer than the model reads, so of each it saw %s. It never saw "
            "%s of the text.",
            *(count, part, f"{share:.0%}"),
        )
    return written


def _report_problems(outcomes: Sequence[Written], ids: pl.Series) -> None:
    """A warning for each kind of problem, or an error if no document has a summary."""
    names = [f"row {number}" for number in range(1, len(outcomes) + 1)]
    for row, given in enumerate(ids):
        if given != str(row + 1):
            names[row] += f" (id '{given}')"
    problems = [each.problem for each in outcomes]
    notes = about_problems(names, problems)
    if notes and all(each.summary is None for each in outcomes):
        raise (UnavailableError if FAILED in problems else InputError)(" ".join(notes))
    for note in notes:
        log.warning("%s", note)
