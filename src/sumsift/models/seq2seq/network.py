"""An encoder-decoder in three parts, so that training computes each only where it is needed."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import DynamicCache, EncoderDecoderCache, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from sumsift.models.seq2seq import attention
from sumsift.models.seq2seq.attention import DocumentIndex
from sumsift.models.seq2seq.subwords import padded

Autocast = Callable[[], AbstractContextManager[Any]]


class DecoderCache(EncoderDecoderCache):
    def __init__(self) -> None:
        super().__init__(DynamicCache(), DynamicCache())

    def reorder_cache(self, beam_idx: torch.LongTensor) -> None:
        """A beam never changes its document, so the document's keys need no copying."""
        self.self_attention_cache.reorder_cache(beam_idx)


def cache_argument(model: PreTrainedModel) -> str:
    """Transformers renamed it during version 5."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # [documents, tokens, size]
    real: Tensor  # [documents, tokens]


class Network:
    """Asks nothing of the architecture: each of the decoder's rows gets its own document."""

    def __init__(self, model: Any, autocast: Autocast = nullcontext) -> None:
        self.model = model
        self.autocast = autocast
        config = model.generation_config
        self.pad: int = config.pad_token_id
        self.end: int = config.eos_token_id
        forced = (config.decoder_start_token_id, config.forced_bos_token_id)
        self.opening: list[int] = [token for token in forced if token is not None]
        self._cache_argument = cache_argument(model)

    def encode(self, sources: Sequence[Sequence[int]]) -> Encoded:
        ids, real = padded(sources, self.pad, self.model.device)
        with self.autocast():
            output = self.model.get_encoder()(input_ids=ids, attention_mask=real.long())
        return Encoded(output.last_hidden_state, real)

    def decode(
        self,
        encoded: Encoded,
        tokens: Tensor,
        index: DocumentIndex,
        cache: DecoderCache | None = None,
    ) -> Tensor:
        """For each token [rows, tokens], a state from which `logits` predicts the next."""
        with self.autocast():
            output = self.model(
                encoder_outputs=BaseModelOutput(encoded.states[index.documents]),
                attention_mask=encoded.real[index.documents].long(),
                decoder_input_ids=tokens,
                **self._caching(cache),
            )
        return torch.as_tensor(output.logits)

    def logits(self, states: Tensor, among: Tensor | None = None) -> Tensor:
        """Over the vocabulary, or over the token ids `among`."""
        return (states if among is None else states[..., among]).float()

    def keep_rows(self, cache: DecoderCache, rows: Tensor) -> None:
        cache.batch_select_indices(rows)

    def forced_states(
        self, encoded: Encoded, summaries: Sequence[Sequence[int]], index: DocumentIndex
    ) -> Tensor:
        """The state before each token of each summary [all their tokens, size], without padding."""
        inputs = [[*self.opening, *summary[:-1]] for summary in summaries]
        tokens, predicts = padded(inputs, self.pad, self.model.device)
        predicts[:, : len(self.opening) - 1] = False  # what is forced is not predicted
        return self.decode(encoded, tokens, index)[predicts]

    def _caching(self, cache: DecoderCache | None) -> dict[str, Any]:
        return {self._cache_argument: cache, "use_cache": cache is not None}


class SharingNetwork(Network):
    """Projects each document's keys once, and computes only the logits that are asked for."""

    def decode(
        self,
        encoded: Encoded,
        tokens: Tensor,
        index: DocumentIndex,
        cache: DecoderCache | None = None,
    ) -> Tensor:
        with self.autocast():
            output = self.model.get_decoder()(
                input_ids=tokens,
                encoder_hidden_states=encoded.states,
                index=index,
                source_bias=torch.where(encoded.real, 0.0, -torch.inf)[:, None, None],
                **self._caching(cache),
            )
        states: Tensor = output.last_hidden_state
        is_scaled = getattr(self.model.config, "scale_decoder_outputs", False)
        return states * states.shape[-1] ** -0.5 if is_scaled else states

    def logits(self, states: Tensor, among: Tensor | None = None) -> Tensor:
        weight = self.model.get_output_embeddings().weight
        bias = getattr(self.model, "final_logits_bias", [None])[0]
        if among is not None:
            weight, bias = weight.index_select(0, among), None if bias is None else bias[among]
        with self.autocast():
            return functional.linear(states, weight, bias).float()

    def keep_rows(self, cache: DecoderCache, rows: Tensor) -> None:
        cache.self_attention_cache.batch_select_indices(rows)


def fastest_network(model: Any, autocast: Autocast = nullcontext) -> Network:
    """The sharing network if it gives this model's own logits, as it does for BART and T5."""
    configs = [module.config for module in model.modules() if hasattr(module, "config")]
    originals = [config._attn_implementation for config in configs]
    expected = _trial(Network(model))
    for config in configs:
        config._attn_implementation = attention.NAME
    with suppress(Exception):  # an architecture that is built otherwise may fail in any way
        if torch.allclose(_trial(SharingNetwork(model)), expected, rtol=1e-3, atol=1e-3):
            return SharingNetwork(model, autocast)
    for config, original in zip(configs, originals, strict=True):
        config._attn_implementation = original
    return Network(model, autocast)


@torch.no_grad()
def _trial(network: Network) -> Tensor:
    encoded = network.encode([[5, 6, 7, 8], [8, 5]])
    index = DocumentIndex(torch.tensor([0, 2, 3], device=encoded.real.device), 2)
    return network.logits(network.forced_states(encoded, [[5, 6, 7], [7], [8, 6]], index))
