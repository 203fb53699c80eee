"""A trained Pointer-Generator: its files, and summarising with it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from sumsift import progress
from sumsift.errors import InputError
from sumsift.models.decoding import Decode
from sumsift.models.pointer_generator.batch import source_batch
from sumsift.models.pointer_generator.beam import beam_search
from sumsift.models.pointer_generator.network import PointerGenerator
from sumsift.models.pointer_generator.vocabulary import Vocabulary
from sumsift.models.tokeniser import Tokeniser

FORMAT_VERSION = 1
CONFIG, VOCABULARY, WEIGHTS = "config.json", "vocabulary.json", "model.safetensors"
BATCH_SIZE = 16
WINDOW = 1024  # documents tokenised and sorted by length at a time


@dataclass(frozen=True)
class Config:
    embedding: int
    hidden: int
    source_tokens: int
    prefix: str
    min_tokens: int  # the defaults for decoding, from the target's summaries
    max_tokens: int


@dataclass(frozen=True)
class PointerGeneratorSummariser:
    network: PointerGenerator
    vocabulary: Vocabulary
    config: Config
    tokeniser: Tokeniser
    device: str

    @classmethod
    def load(cls, folder: Path, tokeniser: Tokeniser, device: str) -> Self:
        fix = "Name a folder that `sumsift export` wrote, or export the model again."
        try:
            fields = json.loads((folder / CONFIG).read_bytes())
            version = fields["format_version"]
            if version <= FORMAT_VERSION:
                config = Config(**fields["pointer_generator"])
                vocabulary = Vocabulary(json.loads((folder / VOCABULARY).read_bytes()))
                network = PointerGenerator(len(vocabulary), config.embedding, config.hidden)
                network.load_state_dict(load_file(folder / WEIGHTS))
        except OSError as error:
            missing = Path(error.filename or WEIGHTS).name
            raise InputError(f"{folder} has no readable {missing}. {fix}") from error
        except (ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise InputError(f"{folder} is damaged or is no Pointer-Generator. {fix}") from error
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder} has model format {version}, and this sumsift reads up to "
                f"{FORMAT_VERSION}. Upgrade sumsift."
            )
        return cls(network.to(device).eval(), vocabulary, config, tokeniser, device)

    def save(self, folder: Path) -> None:
        fields = {"format_version": FORMAT_VERSION, "pointer_generator": asdict(self.config)}
        weights = {name: tensor.cpu() for name, tensor in self.network.state_dict().items()}
        (folder / CONFIG).write_bytes(json.dumps(fields, indent=2).encode())
        (folder / VOCABULARY).write_bytes(json.dumps(self.vocabulary.words, indent=0).encode())
        (folder / WEIGHTS).write_bytes(save(weights))

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        summaries: dict[int, str] = {}
        with progress.bar("documents", len(documents)) as advance:
            for start in range(0, len(documents), WINDOW):
                sources = {
                    row: tokens[: self.config.source_tokens]
                    for row, tokens in enumerate(self._window(documents, start), start)
                }
                by_length = sorted(sources, key=lambda row: len(sources[row]))
                for first in range(0, len(by_length), BATCH_SIZE):
                    rows = by_length[first : first + BATCH_SIZE]
                    written = self._summarise_batch([sources[row] for row in rows], decode)
                    summaries.update(zip(rows, written, strict=True))
                    advance(len(rows))
        return [summaries[row] for row in range(len(documents))]

    def count_truncated(self, documents: Sequence[str]) -> int:
        return sum(
            len(tokens) > self.config.source_tokens
            for start in range(0, len(documents), WINDOW)
            for tokens in self._window(documents, start)
        )

    def _window(self, documents: Sequence[str], start: int) -> list[list[str]]:
        window = documents[start : start + WINDOW]
        return self.tokeniser.split([self.config.prefix + text for text in window])

    def _summarise_batch(self, documents: list[list[str]], decode: Decode) -> list[str]:
        source, extensions = source_batch(documents, self.vocabulary, self.device)
        min_tokens, max_tokens = decode.lengths(self.config.min_tokens, self.config.max_tokens)
        found = beam_search(
            self.network,
            source,
            beams=decode.beams,
            min_tokens=min_tokens,
            max_tokens=max_tokens,
            no_repeat_ngram=decode.no_repeat_ngram,
        )
        return [
            self.tokeniser.join(self.vocabulary.decode(ids, extension))
            for ids, extension in zip(found, extensions, strict=True)
        ]
