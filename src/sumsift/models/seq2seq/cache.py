"""The decoder's memory of earlier tokens."""

import inspect

import torch
from transformers import DynamicCache, EncoderDecoderCache, PreTrainedModel


class DecoderCache(EncoderDecoderCache):
    def __init__(self) -> None:
        super().__init__(DynamicCache(), DynamicCache())

    def reorder_cache(self, beam_idx: torch.LongTensor) -> None:
        """A beam never changes its document, so the document's keys need no copying."""
        self.self_attention_cache.reorder_cache(beam_idx)


def cache_argument(model: PreTrainedModel) -> str:
    """Transformers renamed it during version 5."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
