"""A decoder-only model as a `Network`. Its states are its logits, computed for the summary alone.

Rows are padded on the left, so that all summaries end at the last position.
"""

import inspect
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from sumsift.models.decoding import Decode
from sumsift.models.generation import decoding_config
from sumsift.networks.network import Autocast, DocumentIndex, Encoded, Network, cache_argument
from sumsift.networks.subwords import padded


@dataclass
class Cache:
    past: Any = None  # the model's own cache, once it has read the prompts
    real: Tensor | None = None  # [rows, tokens so far]


class CausalNetwork(Network):
    def __init__(self, model: Any, autocast: Autocast = nullcontext) -> None:
        super().__init__(model, autocast)
        self.opening, self.end = [], model.generation_config.eos_token_id[0]
        self._cache_argument = cache_argument(model)
        self._accepted = inspect.signature(model.forward).parameters

    def encode(self, sources: Sequence[Sequence[int]]) -> Encoded:
        return Encoded(*padded(sources, self.pad, self.model.device, left=True))

    def decode(
        self, encoded: Encoded, tokens: Tensor, index: DocumentIndex, cache: Cache
    ) -> Tensor:
        if cache.real is None:  # each prompt is read once, however many rows go on from it
            logits = self._forward(encoded.states, encoded.real, 1, cache)
            self.keep_rows(cache, index.documents)
            return logits[index.documents]
        real = torch.cat([cache.real, torch.ones_like(tokens, dtype=torch.bool)], dim=1)
        return self._forward(tokens, real, tokens.shape[1], cache)

    def forced_states(
        self, encoded: Encoded, summaries: Sequence[Sequence[int]], index: DocumentIndex
    ) -> Tensor:
        prompts = [
            ids[real].tolist() for ids, real in zip(encoded.states, encoded.real, strict=True)
        ]
        rows = zip(index.documents.tolist(), summaries, strict=True)
        inputs = [[*prompts[document], *summary[:-1]] for document, summary in rows]
        _, predicts = padded(summaries, self.pad, self.model.device, left=True)
        tokens, real = padded(inputs, self.pad, self.model.device, left=True)
        return self._forward(tokens, real, predicts.shape[1])[predicts]

    def new_cache(self) -> Cache:
        return Cache()

    def keep_rows(self, cache: Cache, rows: Tensor) -> None:
        assert cache.real is not None
        cache.past.reorder_cache(rows)
        cache.real = cache.real[rows]

    def beam_search(self, encoded: Encoded, beams: int, most: int) -> list[list[int]]:
        config = decoding_config(self.model.generation_config, Decode(beams=beams), 0, most)
        return self.generate(encoded, config)

    @torch.no_grad()
    def generate(self, encoded: Encoded, config: GenerationConfig) -> list[list[int]]:
        with self.autocast():
            written = self.model.generate(
                input_ids=encoded.states,
                attention_mask=encoded.real.long(),
                generation_config=config,
            )
        return list(written[:, encoded.states.shape[1] :].tolist())

    def _forward(
        self, tokens: Tensor, real: Tensor, last: int, cache: Cache | None = None
    ) -> Tensor:
        """The logits at the last positions. `real` also covers what the cache holds."""
        positions = (real.cumsum(dim=1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        wanted = {"position_ids": positions, "logits_to_keep": last}
        with self.autocast():
            output = self.model(
                input_ids=tokens,
                attention_mask=real.long(),
                use_cache=cache is not None,
                **{self._cache_argument: cache.past if cache else None},
                **{name: value for name, value in wanted.items() if name in self._accepted},
            )
        if cache:
            cache.past, cache.real = output[self._cache_argument], real
        return torch.as_tensor(output.logits[:, -last:])
