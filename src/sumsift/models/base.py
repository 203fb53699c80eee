"""The interface of a model. To add a kind, subclass `Model`: docs/models.md shows how."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import PositiveInt, model_validator

from sumsift.core.components import Component
from sumsift.core.settings import Settings
from sumsift.models.decoding import Decode
from sumsift.rewards.reward import Reward
from sumsift.training.data import TrainingJob
from sumsift.training.settings import ScstSettings


class Summariser(ABC):
    """A loaded model, which writes summaries."""

    @abstractmethod
    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        """One summary for each document, in order."""

    def candidates(self, documents: Sequence[str], decode: Decode, count: int) -> list[list[str]]:
        """Up to `count` summaries for each document, for a reranker to choose from."""
        return [[summary] for summary in self.summarise(documents, decode)]

    def problems(self, documents: Sequence[str], decode: Decode) -> list[str | None]:
        """After `summarise`, what is wrong with each summary, if it knows: such as "refused"."""
        return [None] * len(documents)

    def seconds(self, documents: Sequence[str], decode: Decode) -> float | None:
        """The mean time of a summary, if it reuses stored ones and so the clock cannot tell."""
        return None

    def input_stats(self, documents: Sequence[str]) -> dict[str, Any]:
        """What the model does not read of these documents, as `truncation_stats` gives it."""
        return {"truncated_documents": 0, "truncated_share": 0.0}

    def unknown_characters(self, documents: Sequence[str]) -> list[str]:
        """Those of the documents that the model can neither read nor write."""
        return []


class Model(Component):
    """A kind of summariser. Its fields are its settings, and importing it must not import torch."""

    built_in: ClassVar[Mapping[str, str]] = {
        "causal": "sumsift.models.causal.model:Causal",
        "commonest": "sumsift.models.commonest:Commonest",
        "endpoint": "sumsift.models.endpoint.model:Endpoint",
        "extract": "sumsift.models.extract.model:Extract",
        "lead": "sumsift.models.lead:Lead",
        "pointer_generator": "sumsift.models.pointer_generator.model:PointerGenerator",
        "seq2seq": "sumsift.models.seq2seq.model:Seq2Seq",
    }

    needs_device: ClassVar[bool] = True
    """Whether it runs on a PyTorch device, and so in the `gpu` pool. If not, it is given "cpu"."""

    supports_training: ClassVar[bool] = True
    """If not, it is used only with `train_on: []`."""

    supports_untrained: ClassVar[bool] = False
    """Whether `train` accepts a job with nothing to train on, as `train_on: []` gives."""

    supports_start: ClassVar[bool] = False
    """Whether `train` goes on from `job.start`."""

    supports_scst: ClassVar[bool] = False
    """Whether it defines `train_scst`."""

    unsaved: ClassVar[set[str]] = {"decode"}
    """The settings that its saved folder does not need."""

    quoting: ClassVar[tuple[str, ...]] = ("examples.parquet",)
    """The files in which it may keep the user's words: by default, a prompt's examples."""

    decode: Decode = Decode()

    @abstractmethod
    def train(self, job: TrainingJob) -> Mapping[str, Any] | None:
        """Write the model's files into `job.out`. What it returns becomes the stage's stats."""

    @abstractmethod
    def load(self, folder: Path, device: str) -> Summariser:
        """The model that `train` wrote into `folder`."""

    def train_scst(self, job: TrainingJob, scst: ScstSettings, reward: Reward) -> Mapping[str, Any]:
        """Like `train`, by self-critical training of the model in `job.start`."""
        raise NotImplementedError(f"a model of kind '{self.kind}' has no self-critical training")

    def check(self) -> None:
        """Raise an `InputError` for a mistake that shows before any long work."""

    def export(self, folder: Path, decode: Decode) -> None:
        """Adapt a copy of the model's files to `decode`, for other tools that load them."""

    def quoted_files(self, folder: Path) -> list[str]:
        """The files in `folder` that must hold the user's words for the model to work."""
        return [name for name in self.quoting if (folder / name).exists()]

    def shortened(self, share: float) -> Self | None:
        """Its settings for a share of the updates, or None without `steps` or `epochs`."""
        if steps := getattr(self, "steps", None):
            return self.model_copy(update={"steps": math.ceil(steps * share)})
        if epochs := getattr(self, "epochs", None) or getattr(self, "default_epochs", None):
            return self.model_copy(update={"epochs": epochs * share})
        return None


class SourceLimit(Settings):
    """The settings of a model that reads only so much: `passages.py` shortens what is longer."""

    source_tokens: PositiveInt | None = None  # of all that it reads; None is the kind's default
    long_documents: Literal["cut", "passages"] = "cut"
    name_speakers: bool = False  # it reads first names in place of "Speaker 1" and its like

    @model_validator(mode="after")
    def _has_a_length_to_fill(self) -> Self:
        if self.long_documents == "passages" and not self.source_tokens:
            raise ValueError("passages need a length to fill. Set source_tokens, such as 512.")
        return self

    @abstractmethod
    def readable_characters(self, documents: Sequence[str]) -> int:
        """About how many characters of such a document fit in `source_tokens`."""
