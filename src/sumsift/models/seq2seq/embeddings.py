"""Giving a pretrained model the target's characters: their tokens, and first embeddings."""

import logging
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedTokenizerFast

from sumsift.models.seq2seq.characters import addable, extended, listed, lost_in_target
from sumsift.networks.subwords import Subwords

LIKENESS = 0.5  # how much of a similar token's embedding a new one starts with
MANY = 100  # so many lost characters are a script that the model has never seen

log = logging.getLogger(__name__)


def add_lost_characters(model: Any, subwords: Subwords, target: Sequence[Path]) -> Subwords:
    """Extend `model` in place, and return its new tokeniser. If nothing is lost, do nothing."""
    if (backend := subwords.backend) is None:
        return subwords
    lost = lost_in_target(backend, target)
    added = addable(backend, lost)
    if left := lost[len(added) :]:
        log.warning(
            "The tokeniser lacks %s, which cannot be added to it, so summaries will leave them "
            "out. Set `pretrained` to a model that has them.",
            listed(left),
        )
    elif sum(map(str.isalpha, added)) >= MANY:
        log.warning(
            "The model has never seen %s. They are added, but it must learn them from your pairs "
            "alone. A multilingual model, such as google/mt5-small, will do better.",
            listed(added),
        )
    if not added:
        return subwords

    known, old = backend.get_vocab_size(), subwords.tokeniser
    _grow(model, known + len(added))
    similar = [subwords.without_special(ids) for ids in subwords.split(list(map(_similar, added)))]
    for matrix in {model.get_input_embeddings().weight, model.get_output_embeddings().weight}:
        matrix.data[known : known + len(added)] = _embeddings(matrix.data[:known], similar)
    # A model's own tokeniser class would build its normaliser anew when it is loaded.
    return Subwords(
        PreTrainedTokenizerFast(
            tokenizer_object=extended(backend, added),
            model_max_length=old.model_max_length,
            model_input_names=old.model_input_names,
            **old.special_tokens_map,
        )
    )


def _grow(model: Any, size: int) -> None:
    """`resize_token_embeddings` would tie FLAN-T5's output layer to its input, and so ruin it."""
    inputs, outputs = model.get_input_embeddings(), model.get_output_embeddings()
    if (more := size - len(inputs.weight)) > 0:
        for matrix in {inputs.weight, outputs.weight}:
            matrix.data = functional.pad(matrix.data, (0, 0, 0, more))
        if hasattr(model, "final_logits_bias"):
            model.final_logits_bias = functional.pad(model.final_logits_bias, (0, more))
        model.config.vocab_size = inputs.num_embeddings = outputs.out_features = size


def _similar(character: str) -> str:
    """A text that is used like it: `r` for `ř`, and "less-than sign" for `<`."""
    if character == "\n":
        return "."
    base = unicodedata.normalize("NFD", character)[0]
    return base if base.isascii() and base.isalpha() else unicodedata.name(character, "").lower()


def _embeddings(known: Tensor, similar: Sequence[Sequence[int]]) -> Tensor:
    """New rows that lie among the known ones, and as far from each other as those do.

    A short run hardly moves an embedding. Rows that all began at the mean, as is usual, could
    never be told apart, and a full copy of a similar row would compete with it.
    """
    mean = known.mean(dim=0)
    centres = torch.stack([known[list(ids)].mean(dim=0) if ids else mean for ids in similar])
    noise = torch.randn(centres.shape, generator=torch.Generator().manual_seed(len(known)))
    spread: float = (1 - LIKENESS**2) ** 0.5
    return mean + LIKENESS * (centres - mean) + spread * known.std(dim=0) * noise
