"""Summarising with a saved causal model."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig

from sumsift.models.base import Summariser
from sumsift.models.causal import weights
from sumsift.models.causal.chat import Chat
from sumsift.models.causal.network import CausalNetwork
from sumsift.models.causal.ollama import modelfile
from sumsift.models.causal.settings import CausalSettings
from sumsift.models.causal.training import LENGTHS
from sumsift.models.decoding import LEAST_TOKENS, Decode, in_batches
from sumsift.models.generation import decoding_config
from sumsift.models.prompts import Prompt, prompt_stats
from sumsift.models.saved import reading
from sumsift.networks.device import computes_in_bf16
from sumsift.networks.sampling import sample_candidates


class CausalSummariser(Summariser):
    def __init__(self, settings: CausalSettings, folder: Path, device: str) -> None:
        self._settings, self._prompter = settings, settings.prompter(folder)
        with reading(folder / LENGTHS) as fields:
            self._max_tokens: int = fields["max_tokens"]
        self._chat = Chat.load(weights.base_of(settings, folder))
        model, place = weights.load_merged(settings, folder, self._chat), torch.device(device)
        if place.type == "cuda" and settings.precision != "fp32" and computes_in_bf16(place):
            for weight in model.parameters():  # not the buffers: rotary frequencies need float32
                weight.data = weight.data.bfloat16()
        self.network = CausalNetwork(model.to(place))

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        network, config = self.network, self._generation_config(decode)

        def write(sources: list[list[int]]) -> list[str]:
            return list(
                map(self._chat.subwords.join, network.generate(network.encode(sources), config))
            )

        return in_batches(documents, self._tokeniser(config.max_new_tokens), write, decode.beams)

    def candidates(self, documents: Sequence[str], decode: Decode, count: int) -> list[list[str]]:
        most = self._generation_config(decode).max_new_tokens

        def sample(sources: list[list[int]]) -> list[list[str]]:
            samples = sample_candidates(self.network, sources, count, most)
            return [[self._chat.subwords.join(each.tokens) for each in own] for own in samples]

        return in_batches(documents, self._tokeniser(most), sample, count)

    def input_stats(self, documents: Sequence[str]) -> dict[str, Any]:
        return prompt_stats(documents, self._prompts(documents, self._max_tokens))

    def export(self, folder: Path, decode: Decode) -> None:
        """Make `folder` a plain transformers model, which needs neither its base nor PEFT."""
        chat, config = self._chat, self._generation_config(decode)
        limit = chat.prompt_limit(self._settings.source_tokens, config.max_new_tokens)
        self.network.model.generation_config, chat.tokeniser.model_max_length = config, limit
        weights.save_whole(self.network.model, chat, folder)
        text = modelfile(chat, self._settings.prompt, config, limit)
        (folder / "Modelfile").write_bytes(text.encode())

    def _generation_config(self, decode: Decode) -> GenerationConfig:
        base = self._chat.generation_config()
        return decoding_config(base, decode, LEAST_TOKENS, self._max_tokens)

    def _prompts(self, documents: Sequence[str], summary_tokens: int) -> list[Prompt]:
        limit = self._chat.prompt_limit(self._settings.source_tokens, summary_tokens)
        size = partial(self._chat.size, exact_to=limit)
        return [self._prompter.prompt(document, limit, size) for document in documents]

    def _tokeniser(self, summary_tokens: int) -> Callable[[Sequence[str]], list[list[int]]]:
        return lambda documents: [
            self._chat.prompt_ids(prompt.messages)
            for prompt in self._prompts(documents, summary_tokens)
        ]
