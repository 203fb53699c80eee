"""Summarising with a saved encoder-decoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from transformers import GenerationConfig

from sumsift import progress
from sumsift.errors import InputError
from sumsift.models.decoding import Decode
from sumsift.models.seq2seq.cache import DecoderCache, cache_argument
from sumsift.models.seq2seq.folder import PROFILE, Profile, load, positions, read_profile
from sumsift.models.seq2seq.generation import decoding_config
from sumsift.models.seq2seq.subwords import Subwords, padded

BATCH_SIZE = 16
WINDOW = 1024  # documents tokenised and sorted by length at a time


@dataclass(frozen=True)
class Seq2SeqSummariser:
    model: Any  # transformers has no type for a model that can generate
    subwords: Subwords
    profile: Profile

    @staticmethod
    def holds(folder: Path) -> bool:
        return (folder / PROFILE).is_file()

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        profile = read_profile(folder)
        summariser = cls(*load(str(folder)), profile)
        summariser.model.to(device)
        return summariser

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        config = self._generation_config(decode)
        summaries: list[str] = []
        with progress.bar("documents", len(documents)) as advance:
            for sources, _ in self._windows(documents):
                written: dict[int, str] = {}
                by_length = sorted(range(len(sources)), key=lambda row: len(sources[row]))
                for first in range(0, len(sources), BATCH_SIZE):
                    rows = by_length[first : first + BATCH_SIZE]
                    texts = self._summarise_batch([sources[row] for row in rows], config)
                    written.update(zip(rows, texts, strict=True))
                    advance(len(rows))
                summaries += [written[row] for row in range(len(sources))]
        return summaries

    def count_truncated(self, documents: Sequence[str]) -> int:
        return sum(sum(truncated) for _, truncated in self._windows(documents))

    def write_generation_config(self, folder: Path, decode: Decode) -> None:
        """Make a plain `generate` of the model in `folder` decode as `summarise` does."""
        self._generation_config(decode).save_pretrained(folder)

    def _generation_config(self, decode: Decode) -> GenerationConfig:
        lengths = self.profile.min_tokens, self.profile.max_tokens
        config = decoding_config(self.model.generation_config, decode, *lengths)
        if (limit := positions(self.model)) and config.max_new_tokens > limit:
            raise InputError(
                f"decode asks for up to {decode.lengths(*lengths)[1]} tokens, and the model has "
                f"{limit} positions, special tokens included. Lower max_tokens or min_tokens."
            )
        return config

    def _windows(self, documents: Sequence[str]) -> Iterator[tuple[list[list[int]], list[bool]]]:
        for start in range(0, len(documents), WINDOW):
            window = documents[start : start + WINDOW]
            yield self.subwords.sources(window, self.profile.prefix, self.profile.source_tokens)

    def _summarise_batch(self, sources: list[list[int]], config: GenerationConfig) -> list[str]:
        ids, real = padded(sources, self.subwords.tokeniser.pad_token_id, self.model.device)
        written = self.model.generate(
            input_ids=ids,
            attention_mask=real.long(),
            generation_config=config,
            **{cache_argument(self.model): DecoderCache()},
        )
        return [self.subwords.join(row) for row in written.tolist()]
