"""A trained model with what is done to each document before it, and to each summary after."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

import polars as pl

from sumsift.inference.grounding import grounded
from sumsift.inference.passages import Passages
from sumsift.models.base import Model, SourceLimit, Summariser
from sumsift.models.decoding import Decode
from sumsift.models.saved import load_summariser, saved_model
from sumsift.text.speakers import SpeakerNames
from sumsift.training.data import TrainingJob


@dataclass(frozen=True)
class Preparation:
    """How a model is given a document, in training and ever after."""

    passages: Passages | None
    names_speakers: bool

    @classmethod
    def learn(cls, model: Model, target: Sequence[Path]) -> Self:
        if not isinstance(model, SourceLimit):
            return cls(None, False)
        has_passages = model.long_documents == "passages"
        return cls(Passages.learn(model, target) if has_passages else None, model.name_speakers)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = saved_model(folder)
        return cls(Passages.load(folder), isinstance(model, SourceLimit) and model.name_speakers)

    def shortened(self, document: str) -> str:
        return self.passages.shortened(document) if self.passages else document

    def speakers(self, document: str) -> SpeakerNames:
        return SpeakerNames.of(document) if self.names_speakers else SpeakerNames({})

    def applied_to(self, job: TrainingJob) -> TrainingJob:
        """The job on the pairs as the model will read them. Any passages are saved with it."""
        if self.passages:
            self.passages.save(job.out)
        elif not self.names_speakers:
            return job
        folder = job.checkpoints / "read"
        folder.mkdir(parents=True, exist_ok=True)

        def read(document: str, summary: str) -> tuple[str, str]:
            named = self.speakers(document).named
            return named(self.shortened(document)), named(summary)

        @cache
        def copy(shard: Path) -> Path:
            pairs = pl.read_parquet(shard, columns=["document", "summary"], glob=False)
            file = folder / f"{copy.cache_info().currsize}.parquet"
            rows = [read(*pair) for pair in pairs.iter_rows()]
            pl.DataFrame(rows, pairs.schema, orient="row").write_parquet(file)
            return file

        data = replace(
            job.data,
            phases=[list(map(copy, phase)) for phase in job.data.phases],
            target=list(map(copy, job.data.target)),
            validation=list(map(copy, job.data.validation)),
        )
        return replace(job, data=data)


class TrainedModel(Summariser):
    def __init__(self, model: Summariser, preparation: Preparation) -> None:
        self.model, self._preparation = model, preparation
        self._shortened = lru_cache(128)(preparation.shortened)  # each method below asks for it

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        written = self.model.summarise(self._read(documents), decode)
        return [self._finished(*pair, decode) for pair in zip(written, documents, strict=True)]

    def candidates(self, documents: Sequence[str], decode: Decode, count: int) -> list[list[str]]:
        written = self.model.candidates(self._read(documents), decode, count)
        return [
            [self._finished(summary, document, decode) for summary in own]
            for own, document in zip(written, documents, strict=True)
        ]

    def problems(self, documents: Sequence[str], decode: Decode) -> list[str | None]:
        return self.model.problems(self._read(documents), decode)

    def seconds(self, documents: Sequence[str], decode: Decode) -> float | None:
        return self.model.seconds(self._read(documents), decode)

    def input_stats(self, documents: Sequence[str]) -> dict[str, Any]:
        shortened = list(map(self._shortened, documents))
        named = (self._preparation.speakers(it).named for it in documents)
        texts = [name(text) for name, text in zip(named, shortened, strict=True)]
        stats = self.model.input_stats(texts)
        if not (passages := self._preparation.passages):
            return stats
        read = (1 - stats["truncated_share"]) * sum(map(len, shortened))
        long = sum(len(document) > passages.characters for document in documents)
        return stats | {
            "truncated_documents": max(long, stats["truncated_documents"]),
            "truncated_share": 1 - read / max(1, sum(map(len, documents))),
            "passages": True,
        }

    def unknown_characters(self, documents: Sequence[str]) -> list[str]:
        return self.model.unknown_characters(documents)

    def _read(self, documents: Sequence[str]) -> list[str]:
        return [self._preparation.speakers(it).named(self._shortened(it)) for it in documents]

    def _finished(self, summary: str, document: str, decode: Decode) -> str:
        summary = self._preparation.speakers(document).numbered(summary)
        if not decode.grounded:
            return summary
        return grounded(summary, self._shortened(document), names=decode.grounded is True)


def load_trained(folder: Path) -> TrainedModel:
    return TrainedModel(load_summariser(folder), Preparation.load(folder))
