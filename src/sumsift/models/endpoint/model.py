"""The model kind `endpoint`: a prompted model on a server that the user names."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from sumsift.models.base import Model, Summariser
from sumsift.models.endpoint.server import BYTES_PER_TOKEN, PromptedServer, estimated_tokens
from sumsift.models.endpoint.summariser import EndpointSummariser
from sumsift.models.prompts import Prompter
from sumsift.training.data import TrainingJob


class Endpoint(PromptedServer, Model):
    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "reasoning, lead-ins and failed replies are no summaries"

    needs_device: ClassVar[bool] = False
    supports_training: ClassVar[bool] = False
    supports_untrained: ClassVar[bool] = True

    def readable_characters(self, documents: Sequence[str]) -> int:
        room = self.document_tokens(estimated_tokens(Prompter(self.prompt).messages("", [])))
        text = "".join(documents)
        return room * BYTES_PER_TOKEN * len(text) // max(1, len(text.encode()))

    def train(self, job: TrainingJob) -> None:
        self.save_examples(job.data.target, job.out)

    def load(self, folder: Path, device: str) -> Summariser:
        return EndpointSummariser(self, self.prompter(folder))
