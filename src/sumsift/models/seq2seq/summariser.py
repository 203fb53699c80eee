"""Summarising with a saved encoder-decoder."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from transformers import GenerationConfig

from sumsift.core.errors import InputError
from sumsift.models.base import Summariser
from sumsift.models.decoding import LEAST_TOKENS, Decode, in_batches, truncation_stats, windows
from sumsift.models.generation import decoding_config
from sumsift.models.seq2seq.characters import listed, unknown
from sumsift.models.seq2seq.folder import (
    TextConfig,
    attend_globally,
    fuse_activations,
    is_untrained,
    load,
    positions,
    read_text_config,
)
from sumsift.models.seq2seq.network import DecoderCache, SharingNetwork, fastest_network
from sumsift.networks.device import autocast, inference_kernels, log_once
from sumsift.networks.network import Network, cache_argument
from sumsift.networks.sampling import sample_candidates
from sumsift.networks.search import can_search, search
from sumsift.networks.subwords import Subwords, padded
from sumsift.training.settings import Precision

if TYPE_CHECKING:
    from sumsift.models.seq2seq.engine import Engine

_MOST_ROWS = 32  # a step reads all the weights, however few rows it has


def suits_engine(model: Any) -> bool:
    """Its wheels reach a GPU only with libraries that PyTorch does not bring."""
    return model.device.type == "cpu" and model.config.model_type in ("t5", "mt5", "bart")


@dataclass(frozen=True)
class Seq2SeqSummariser(Summariser):
    model: Any  # transformers has no type for a model that can generate
    subwords: Subwords
    text_config: TextConfig
    least_tokens: int = LEAST_TOKENS
    precision: Precision = "fp32"  # of the candidates for reranking
    _engines: dict[str, "Engine"] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path, device: str, precision: Precision = "fp32") -> Self:
        text_config = read_text_config(folder)
        model, subwords = load(str(folder))
        fuse_activations(model)
        if text_config.global_attention:
            attend_globally(model)
        # A model that was not trained has not learnt how long the target's summaries are.
        least = text_config.min_tokens if is_untrained(folder) else LEAST_TOKENS
        return cls(model.to(device), subwords, text_config, least, precision)

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        config = self._generation_config(decode)
        self._warn_of_unknown(documents)
        if decode.engine != "transformers":
            if suits_engine(self.model):
                return self._summarise_in_engine(documents, decode, config)
            log_once(logging.INFO, "CTranslate2 is for T5 and BART on a CPU: using transformers.")
        if can_search(config) and isinstance(self._network, SharingNetwork):
            searching = partial(search, self._network, config=config)
            written = in_batches(documents, self._sources, searching, 2, _MOST_ROWS)
            return list(map(self.subwords.join, written))
        write = partial(self._summarise_batch, config=config)
        return in_batches(documents, self._sources, write, decode.beams)

    def candidates(self, documents: Sequence[str], decode: Decode, count: int) -> list[list[str]]:
        network = fastest_network(self.model, autocast(self.model.device, self.precision))
        most = self._generation_config(decode).max_new_tokens

        def sample(sources: list[list[int]]) -> list[list[str]]:
            samples = sample_candidates(network, sources, count, most)
            return [[self.subwords.join(each.tokens) for each in own] for own in samples]

        # Samples share their document's keys, so several take the memory of one beam.
        return in_batches(documents, self._sources, sample, 1 + count // 4)

    def input_stats(self, documents: Sequence[str]) -> dict[str, Any]:
        room = self.subwords.room(self.text_config.source_tokens)
        lengths = [
            start.length
            for window in windows(documents)
            for start in self.subwords.prefixed(window, self.text_config.prefix, room)
        ]
        return truncation_stats(lengths, room)

    def unknown_characters(self, documents: Sequence[str]) -> list[str]:
        characters = sorted({character for text in documents for character in set(text)})
        return unknown(self.subwords.backend, characters) if self.subwords.backend else []

    def write_generation_config(self, folder: Path, decode: Decode) -> None:
        """Make a plain `generate` of the model in `folder` decode as `summarise` does."""
        self._generation_config(decode).save_pretrained(folder)

    @cached_property
    def _network(self) -> Network:
        layers = self.model.get_decoder(), self.model.get_output_embeddings()
        kernels = inference_kernels(weight for layer in layers for weight in layer.parameters())
        return fastest_network(self.model, lambda: kernels)

    def _generation_config(self, decode: Decode) -> GenerationConfig:
        lengths = self.least_tokens, self.text_config.max_tokens
        config = decoding_config(self.model.generation_config, decode, *lengths)
        if (limit := positions(self.model, "decoder")) and config.max_new_tokens > limit:
            raise InputError(
                f"decode asks for up to {decode.lengths(*lengths)[1]} tokens, and the model has "
                f"{limit} positions, special tokens included. Lower max_tokens or min_tokens."
            )
        return config

    def _warn_of_unknown(self, documents: Sequence[str]) -> None:
        if lost := self.unknown_characters(documents):
            message = (
                f"The model can neither read nor write {listed(lost)}, which the documents have. "
                "Fine-tuning adds the characters of the target's training pairs."
            )
            log_once(logging.WARNING, message)

    def _sources(self, texts: Sequence[str]) -> list[list[int]]:
        config = self.text_config
        return self.subwords.sources(texts, config.prefix, config.source_tokens)[0]

    def _summarise_in_engine(
        self, documents: Sequence[str], decode: Decode, config: GenerationConfig
    ) -> list[str]:
        from sumsift.models.seq2seq.engine import MOST_ROWS, Engine

        if decode.engine not in self._engines:
            int8 = decode.engine == "ctranslate2_int8"
            self._engines[decode.engine] = Engine(self.model, self.subwords, int8)
        write = partial(self._engines[decode.engine].write, config=config)
        # Beams share their document's keys, so they take hardly more memory than one.
        written = in_batches(documents, self._sources, write, most_rows=MOST_ROWS)
        return [self.subwords.join(row) for row in written]

    def _summarise_batch(self, sources: list[list[int]], config: GenerationConfig) -> list[str]:
        ids, real = padded(sources, self.subwords.tokeniser.pad_token_id, self.model.device)
        written = self.model.generate(
            input_ids=ids,
            attention_mask=real.long(),
            generation_config=config,
            **{cache_argument(self.model): DecoderCache()},
        )
        return [self.subwords.join(row) for row in written.tolist()]
