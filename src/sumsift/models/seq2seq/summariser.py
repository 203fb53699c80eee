"""Summarising with a saved encoder-decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from transformers import GenerationConfig

from sumsift.errors import InputError
from sumsift.models.base import Summariser
from sumsift.models.decoding import Decode, in_batches, windows
from sumsift.models.seq2seq.folder import TextConfig, load, positions, read_text_config
from sumsift.models.seq2seq.generation import decoding_config
from sumsift.models.seq2seq.network import DecoderCache, cache_argument
from sumsift.models.seq2seq.subwords import Subwords, padded


@dataclass(frozen=True)
class Seq2SeqSummariser(Summariser):
    model: Any  # transformers has no type for a model that can generate
    subwords: Subwords
    text_config: TextConfig

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        text_config = read_text_config(folder)
        summariser = cls(*load(str(folder)), text_config)
        summariser.model.to(device)
        return summariser

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        config = self._generation_config(decode)
        return in_batches(
            documents,
            lambda texts: self._sources(texts)[0],
            lambda sources: self._summarise_batch(sources, config),
        )

    def count_truncated(self, documents: Sequence[str]) -> int:
        return sum(sum(self._sources(texts)[1]) for texts in windows(documents))

    def write_generation_config(self, folder: Path, decode: Decode) -> None:
        """Make a plain `generate` of the model in `folder` decode as `summarise` does."""
        self._generation_config(decode).save_pretrained(folder)

    def _generation_config(self, decode: Decode) -> GenerationConfig:
        lengths = self.text_config.min_tokens, self.text_config.max_tokens
        config = decoding_config(self.model.generation_config, decode, *lengths)
        if (limit := positions(self.model)) and config.max_new_tokens > limit:
            raise InputError(
                f"decode asks for up to {decode.lengths(*lengths)[1]} tokens, and the model has "
                f"{limit} positions, special tokens included. Lower max_tokens or min_tokens."
            )
        return config

    def _sources(self, texts: Sequence[str]) -> tuple[list[list[int]], list[bool]]:
        return self.subwords.sources(texts, self.text_config.prefix, self.text_config.source_tokens)

    def _summarise_batch(self, sources: list[list[int]], config: GenerationConfig) -> list[str]:
        ids, real = padded(sources, self.subwords.tokeniser.pad_token_id, self.model.device)
        written = self.model.generate(
            input_ids=ids,
            attention_mask=real.long(),
            generation_config=config,
            **{cache_argument(self.model): DecoderCache()},
        )
        return [self.subwords.join(row) for row in written.tolist()]
