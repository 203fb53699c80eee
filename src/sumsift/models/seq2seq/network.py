"""An encoder-decoder as a `Network`."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from sumsift.models.decoding import Decode
from sumsift.models.generation import decoding_config
from sumsift.models.seq2seq import attention
from sumsift.networks.network import Autocast, DocumentIndex, Encoded, Network, cache_argument
from sumsift.networks.subwords import padded

_MOST_PACKED = 2**21  # summary tokens times source tokens: T5 makes a bias of that size
_KEPT_BYTES = 2**30  # of a frozen encoder's states


class DecoderCache(EncoderDecoderCache):
    def __init__(self) -> None:
        super().__init__(DynamicCache(), DynamicCache())

    def reorder_cache(self, beam_idx: torch.LongTensor) -> None:
        """A beam never changes its document, so the document's keys need no copying."""
        self.self_attention_cache.reorder_cache(beam_idx)


class Seq2SeqNetwork(Network):
    """Asks nothing of the architecture: each of the decoder's rows gets its own document."""

    def __init__(self, model: Any, autocast: Autocast = nullcontext) -> None:
        super().__init__(model, autocast)
        config = model.generation_config
        self.end = config.eos_token_id
        forced = (config.decoder_start_token_id, config.forced_bos_token_id)
        self.opening = [token for token in forced if token is not None]
        self._cache_argument = cache_argument(model)
        self._kept: dict[tuple[int, ...], Tensor] | None = None
        self._kept_bytes = 0

    def keep_encodings(self) -> None:
        """From now on, encode each document once. That is right only if the encoder is frozen."""
        self._kept = {}

    def encode(self, sources: Sequence[Sequence[int]]) -> Encoded:
        if self._kept is None:
            return self._encode(sources)
        states = [self._encoded_once(tuple(source), self._kept) for source in sources]
        _, real = padded(sources, self.pad, self.model.device)
        return Encoded(pad_sequence(states, batch_first=True), real)

    @torch.no_grad()
    def _encoded_once(self, source: tuple[int, ...], kept: dict[tuple[int, ...], Tensor]) -> Tensor:
        """Alone and without dropout, so that its states do not depend on when it first came."""
        if (states := kept.get(source)) is None:
            self.model.get_encoder().eval()
            states = self._encode([source]).states[0]
            if self._kept_bytes < _KEPT_BYTES:
                kept[source], self._kept_bytes = states, self._kept_bytes + states.nbytes
        return states

    def _encode(self, sources: Sequence[Sequence[int]]) -> Encoded:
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
        with self.autocast():
            output = self.model(
                encoder_outputs=BaseModelOutput(encoded.states[index.documents]),
                attention_mask=encoded.real[index.documents].long(),
                decoder_input_ids=tokens,
                **self._caching(cache),
            )
        return torch.as_tensor(output.logits)

    def new_cache(self) -> DecoderCache:
        return DecoderCache()

    def keep_rows(self, cache: DecoderCache, rows: Tensor) -> None:
        cache.batch_select_indices(rows)

    def forced_states(
        self, encoded: Encoded, summaries: Sequence[Sequence[int]], index: DocumentIndex
    ) -> Tensor:
        inputs = [[*self.opening, *summary[:-1]] for summary in summaries]
        tokens, predicts = padded(inputs, self.pad, self.model.device)
        predicts[:, : len(self.opening) - 1] = False  # what is forced is not predicted
        return self.decode(encoded, tokens, index)[predicts]

    @torch.no_grad()
    def beam_search(self, encoded: Encoded, beams: int, most: int) -> list[list[int]]:
        config = decoding_config(self.model.generation_config, Decode(beams=beams), 0, most)
        with self.autocast():
            written = self.model.generate(
                encoder_outputs=BaseModelOutput(encoded.states),
                attention_mask=encoded.real.long(),
                generation_config=config,
                **{self._cache_argument: DecoderCache()},
            )
        return list(written[:, len(self.opening) :].tolist())

    def _caching(self, cache: DecoderCache | None) -> dict[str, Any]:
        return {self._cache_argument: cache, "use_cache": cache is not None}


class SharingNetwork(Seq2SeqNetwork):
    """Projects each document's keys once, and computes only the logits that are asked for."""

    def decode(
        self,
        encoded: Encoded,
        tokens: Tensor,
        index: DocumentIndex,
        cache: DecoderCache | None = None,
    ) -> Tensor:
        bias = torch.where(encoded.real, 0.0, -torch.inf)[:, None, None]
        return self._states(tokens, encoded.states, cache, index=index, source_bias=bias)

    def _states(
        self, tokens: Tensor, sources: Tensor, cache: DecoderCache | None, **to_attention: Any
    ) -> Tensor:
        with self.autocast():
            output = self.model.get_decoder()(
                input_ids=tokens,
                encoder_hidden_states=sources,
                **to_attention,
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


class PackingNetwork(SharingNetwork):
    """Trains on a batch's summaries as one row. On a CPU, their padding takes half of the time."""

    def forced_states(
        self, encoded: Encoded, summaries: Sequence[Sequence[int]], index: DocumentIndex
    ) -> Tensor:
        lengths, sources = list(map(len, summaries)), encoded.real.sum(dim=1).tolist()
        is_one_each = index.slots_per_document == 1 and len(summaries) == len(sources)
        if not is_one_each or sum(lengths) * sum(sources) > _MOST_PACKED:
            return super().forced_states(encoded, summaries, index)
        row = [token for summary in summaries for token in [*self.opening, *summary[:-1]]]
        states = encoded.states[encoded.real][None]
        return self._states(torch.tensor([row]), states, None, packed=(lengths, sources))[0]


def fastest_network(model: Any, autocast: Autocast = nullcontext) -> Seq2SeqNetwork:
    """The fastest that gives this model's own logits: BART can share, and T5 can pack too."""
    configs = [module.config for module in model.modules() if hasattr(module, "config")]
    originals = [config._attn_implementation for config in configs]
    expected = _trial(Seq2SeqNetwork(model))
    for config in configs:
        config._attn_implementation = attention.NAME
    on_a_cpu = [PackingNetwork] if model.device.type == "cpu" else []
    for network in (*on_a_cpu, SharingNetwork):
        with suppress(Exception):  # an architecture that is built otherwise may fail in any way
            if torch.allclose(_trial(network(model)), expected, rtol=1e-3, atol=1e-3):
                return network(model, autocast)
    for config, original in zip(configs, originals, strict=True):
        config._attn_implementation = original
    return Seq2SeqNetwork(model, autocast)


@torch.no_grad()
def _trial(network: Network) -> Tensor:
    """Logits for one summary of each document, and for several."""
    encoded, summaries = network.encode([[5, 6, 7, 8], [8, 5]]), [[5, 6, 7], [7], [8, 6]]
    slots = torch.tensor([0, 2, 3], device=encoded.real.device)
    states = [
        network.forced_states(encoded, summaries[::2], DocumentIndex(slots[:2] // 2, 1)),
        network.forced_states(encoded, summaries, DocumentIndex(slots, 2)),
    ]
    return network.logits(torch.cat(states))
