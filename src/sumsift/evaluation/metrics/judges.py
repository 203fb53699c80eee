"""Models that `faithfulness` can ask in place of an NLI model."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar

from pydantic import AfterValidator, NonNegativeInt

from sumsift.core.components import Component
from sumsift.core.errors import InputError, UnansweredError, UnavailableError
from sumsift.evaluation.metrics.inference import InferenceModel, Precision
from sumsift.models.decoding import Decode
from sumsift.models.endpoint.model import Endpoint
from sumsift.models.endpoint.server import Server
from sumsift.models.endpoint.summariser import EndpointSummariser
from sumsift.models.prompts import PLACEHOLDER, Prompter
from sumsift.networks.pretrained import ModelName

_PLACE = re.compile(r"\{(document|claim)}")
_VERDICT = re.compile(r"\W*(?:(yes)|no)\b", re.IGNORECASE)


def _has_both_places(template: str) -> str:
    if set(_PLACE.findall(template)) != {"document", "claim"}:
        raise ValueError("the template must contain {document} and {claim}. Add what it lacks.")
    return template


Template = Annotated[str, AfterValidator(_has_both_places)]


def _filled(template: str, document: str, claim: str) -> str:
    """In one pass, so that braces in the texts stay as they are."""
    return _PLACE.sub(lambda place: document if place[1] == "document" else claim, template)


class Judge(Component):
    built_in: ClassVar[Mapping[str, str]] = {
        "classifier": "sumsift.evaluation.metrics.judges:ClassifierJudge",
        "endpoint": "sumsift.evaluation.metrics.judges:Prompted",
    }

    @abstractmethod
    def support(
        self, documents: Sequence[str], claims: Sequence[str], precision: Precision
    ) -> list[float | None]:
        """The probability that each document supports its claim, or None where it cannot say."""


class ClassifierJudge(Judge):
    """A model that reads both texts as one, and has a label for a supported claim."""

    model: ModelName
    template: Template
    label: NonNegativeInt | str = 1

    def support(
        self, documents: Sequence[str], claims: Sequence[str], precision: Precision
    ) -> list[float | None]:
        classifier = _ClassifierModel(self.model, precision)
        label = classifier.number_of(self.label)
        inputs = [
            classifier.fitted(self.template, *it) for it in zip(documents, claims, strict=True)
        ]
        fitting = list(filter(None, inputs))

        def run(batch: list[list[int]]) -> list[float]:
            padded = classifier.tokeniser.pad({"input_ids": batch}, return_tensors="pt")
            logits = classifier.model(**padded.to(classifier.model.device)).logits.float()
            chances = logits.softmax(-1) if logits.shape[1] > 1 else logits.sigmoid()
            return list(chances[:, label].tolist())

        found = iter(classifier.in_batches(run, fitting, list(map(len, fitting)), "pairs"))
        return [next(found) if ids else None for ids in inputs]


class _ClassifierModel(InferenceModel):
    auto_class = "AutoModelForSequenceClassification"

    def number_of(self, label: int | str) -> int:
        labels: dict[int, str] = self.model.config.id2label
        for number, name in labels.items():
            if label in (number, name):
                return number
        raise InputError(
            f"the judge '{self.model.name_or_path}' has no label {label}. "
            f"Set `label` to one of {', '.join(f'{n} ({name})' for n, name in labels.items())}."
        )

    def fitted(self, template: str, document: str, claim: str) -> list[int] | None:
        """The ids of the filled template, with as much of the document as fits, if any does."""
        for token in self.tokeniser.all_special_tokens:  # only the template's own are special
            document, claim = (
                t.replace(token, f"{token[0]} {token[1:]}") for t in (document, claim)
            )
        while document:
            text = _filled(template, document, claim)
            ids: list[int] = self.tokeniser.encode(text, split_special_tokens=False, verbose=False)
            if len(ids) <= self.max_tokens:
                return ids
            document = document[: len(document) * 9 // 10]
        return None


class Prompted(Server, Judge):
    """A language model on a server, which answers yes or no."""

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "a judge's reasoning and failed replies are no verdicts"

    template: Template = (
        "Document:\n{document}\n\nClaim:\n{claim}\n\n"
        "Does the document support everything in the claim? Answer Yes or No."
    )

    def support(
        self, documents: Sequence[str], claims: Sequence[str], precision: Precision
    ) -> list[float | None]:
        endpoint = Endpoint(**{name: getattr(self, name) for name in Server.model_fields})
        prompts = [_filled(self.template, *pair) for pair in zip(documents, claims, strict=True)]
        try:
            replies = EndpointSummariser(endpoint, Prompter(PLACEHOLDER)).summarise(
                prompts, Decode()
            )
        except UnansweredError as error:  # whose rows are claims, and not the caller's documents
            raise UnavailableError(
                f"the judge at {endpoint.host} kept failing on {len(error.rows):,} of "
                f"{len(claims):,} claims. The other replies are kept. Run the command again."
            ) from None
        verdicts = list(map(_VERDICT.match, replies))
        if any(replies) and not any(verdicts):
            raise InputError(
                f"no reply of the judge at {endpoint.host} starts with Yes or No. "
                "Make its `template` ask for that."
            )
        return [float(bool(verdict[1])) if verdict else None for verdict in verdicts]
