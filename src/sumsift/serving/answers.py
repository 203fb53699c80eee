"""What the server says of each document, and writing a batch of those answers."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from sumsift.evaluation.metric import Metric
from sumsift.evaluation.metrics.support import NLI_MODEL
from sumsift.inference.checking import NOT_JUDGED, CheckedSentence, checking_metric
from sumsift.inference.exported import ExportedModel, as_read
from sumsift.networks.pretrained import model_file

_MOST_NAMED = 10  # characters


def _encodable(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("it has half of a surrogate pair, which is no character") from None
    return text


Text = Annotated[str, AfterValidator(_encodable)]


@dataclass(frozen=True)
class Question:
    document: str
    check: bool = False


class ServedSummary(BaseModel):
    """The fields after `warnings` are there only if a check was asked for."""

    prediction: str | None
    problem: str | None  # why the summary is missing or not whole
    warnings: list[str]
    faithfulness: float | None = None
    faithfulness_entailment: float | None = None
    least_supported: str | None = None
    doubt: str | None = None
    evidence: str | None = None
    document: str | None = None  # as it was read, which is what the sentences' evidence points into
    sentences: list[CheckedSentence] | None = None


class Answerer:
    def __init__(self, model: ExportedModel) -> None:
        self._model = model
        self._metric: Metric | None = None

    def __call__(self, questions: list[Question]) -> list[ServedSummary]:
        documents = [as_read(question.document) for question in questions]
        answers = [
            ServedSummary(prediction=summary, problem=problem, warnings=self._warnings(document))
            for document, (summary, problem) in zip(
                documents, self._model.write(documents), strict=True
            )
        ]
        if not (rows := [row for row, question in enumerate(questions) if question.check]):
            return answers
        assert self._metric  # `prepare_check` comes first
        summaries = [answers[row].prediction for row in rows]
        checked = self._model.check(self._metric, [documents[row] for row in rows], summaries)
        for place, (row, columns) in enumerate(zip(rows, checked.columns.to_dicts(), strict=True)):
            found = {"document": documents[row], "sentences": checked.sentences[place]}
            answers[row] = answers[row].model_copy(update=columns | found)
            if place in checked.unjudged:
                answers[row].warnings.append(NOT_JUDGED)
        return answers

    def prepare_check(self) -> None:
        """Download the judge at the first check, since many servers never get one."""
        if not self._metric:
            metric = checking_metric(True)
            model_file(NLI_MODEL, "model.safetensors")
            self._metric = metric

    def _warnings(self, document: str) -> list[str]:
        if not document.strip():
            return []
        warnings = []
        is_long, part, share = self._model.unread([document])
        if is_long:
            warnings.append(f"The model read {part}, and never saw {share:.0%} of the document.")
        if lost := self._model.unknown_characters(document):
            more = " and others" if lost[_MOST_NAMED:] else ""
            warnings.append(f"The model cannot read {' '.join(lost[:_MOST_NAMED])}{more}.")
        return warnings
