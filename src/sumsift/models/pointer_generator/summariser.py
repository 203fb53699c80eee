"""A trained Pointer-Generator: its files, and summarising with it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from safetensors.torch import load, save

from sumsift.models.base import Summariser
from sumsift.models.decoding import LEAST_TOKENS, Decode, in_batches, truncation_stats, windows
from sumsift.models.pointer_generator.beam import beam_search
from sumsift.models.pointer_generator.network import PointerNetwork
from sumsift.models.pointer_generator.settings import VOCABULARY
from sumsift.models.pointer_generator.vocabulary import Tokeniser, Vocabulary, source_batch
from sumsift.models.saved import reading, write_fields
from sumsift.networks.beginnings import Beginning, beginnings

CONFIG, WEIGHTS = "config.json", "model.safetensors"


@dataclass(frozen=True)
class Config:
    embedding: int
    hidden: int
    source_tokens: int
    prefix: str
    min_tokens: int  # the least length in an export that does not name its kind
    max_tokens: int  # the default for decoding


@dataclass(frozen=True)
class PointerGeneratorSummariser(Summariser):
    network: PointerNetwork
    vocabulary: Vocabulary
    config: Config
    tokeniser: Tokeniser
    device: str

    @classmethod
    def load(cls, folder: Path, tokeniser: Tokeniser, device: str) -> Self:
        with reading(folder / CONFIG) as fields:
            config = Config(**fields["pointer_generator"])
            vocabulary = Vocabulary(json.loads((folder / VOCABULARY).read_bytes()))
            network = PointerNetwork(len(vocabulary), config.embedding, config.hidden)
            network.load_state_dict(load((folder / WEIGHTS).read_bytes()))
        return cls(network.to(device).eval(), vocabulary, config, tokeniser, device)

    def save(self, folder: Path) -> None:
        weights = {name: tensor.cpu() for name, tensor in self.network.state_dict().items()}
        write_fields(folder / CONFIG, pointer_generator=asdict(self.config))
        (folder / VOCABULARY).write_bytes(json.dumps(self.vocabulary.words, indent=0).encode())
        (folder / WEIGHTS).write_bytes(save(weights))

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        return in_batches(
            documents,
            lambda texts: [start.tokens for start in self._read(texts)],
            lambda sources: self._summarise_batch(sources, decode),
            decode.beams,
        )

    def input_stats(self, documents: Sequence[str]) -> dict[str, Any]:
        lengths = [start.length for texts in windows(documents) for start in self._read(texts)]
        return truncation_stats(lengths, self.config.source_tokens)

    def _read(self, texts: Sequence[str]) -> list[Beginning[str]]:
        prefixed = [self.config.prefix + text for text in texts]
        return beginnings(self.tokeniser.split, prefixed, self.config.source_tokens)

    def _summarise_batch(self, documents: list[list[str]], decode: Decode) -> list[str]:
        source, extensions = source_batch(documents, self.vocabulary, self.device)
        min_tokens, max_tokens = decode.lengths(LEAST_TOKENS, self.config.max_tokens)
        found = beam_search(
            self.network,
            source,
            beams=decode.beams,
            min_tokens=min_tokens,
            max_tokens=max_tokens,
            no_repeat_ngram=decode.no_repeat_ngram,
            length_penalty=1.0 if decode.length_penalty is None else decode.length_penalty,
        )
        return [
            self.tokeniser.join(self.vocabulary.decode(ids, extension))
            for ids, extension in zip(found, extensions, strict=True)
        ]
