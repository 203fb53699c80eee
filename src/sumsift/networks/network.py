"""What fine-tuning, SCST and sampling need of a transformers model, whatever its architecture."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from torch import Tensor

Autocast = Callable[[], AbstractContextManager[Any]]


@dataclass(frozen=True)
class DocumentIndex:
    """The row-to-document index: a decoder's row reads document `slot // slots_per_document`."""

    slots: Tensor  # [rows], distinct
    slots_per_document: int

    @property
    def documents(self) -> Tensor:
        return self.slots // self.slots_per_document

    def only(self, rows: Tensor) -> "DocumentIndex":
        return DocumentIndex(self.slots[rows], self.slots_per_document)


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # [documents, tokens, size]; without an encoder, the prompts' ids
    real: Tensor  # [documents, tokens]


class Network(ABC):
    """A model in three parts, so that each is computed only where it is needed."""

    opening: list[int]  # the tokens that every summary is forced to start with
    end: int

    def __init__(self, model: Any, autocast: Autocast = nullcontext) -> None:
        self.model = model  # transformers has no type for a model that can generate
        self.autocast = autocast
        self.pad: int = model.generation_config.pad_token_id

    @abstractmethod
    def encode(self, sources: Sequence[Sequence[int]]) -> Encoded: ...

    @abstractmethod
    def decode(self, encoded: Encoded, tokens: Tensor, index: DocumentIndex, cache: Any) -> Tensor:
        """States [rows, tokens, size]. From each row's last, `logits` predicts the next token."""

    def logits(self, states: Tensor, among: Tensor | None = None) -> Tensor:
        """Over the vocabulary, or over the token ids `among`. By default a state is its logits."""
        return (states if among is None else states[..., among]).float()

    @abstractmethod
    def forced_states(
        self, encoded: Encoded, summaries: Sequence[Sequence[int]], index: DocumentIndex
    ) -> Tensor:
        """The state before each token of each summary [all their tokens, size], without padding."""

    @abstractmethod
    def new_cache(self) -> Any:
        """What `decode` keeps from one token to the next."""

    @abstractmethod
    def keep_rows(self, cache: Any, rows: Tensor) -> None: ...

    @abstractmethod
    def beam_search(self, encoded: Encoded, beams: int, most: int) -> list[list[int]]:
        """Each document's best summary of at most so many tokens, without the opening."""


def cache_argument(model: Any) -> str:
    """Its name in `forward`, which depends on the architecture and on transformers' version."""
    names = inspect.signature(model.forward).parameters
    return next((name for name in ("cache", "cache_params") if name in names), "past_key_values")
