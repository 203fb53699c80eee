"""Shortening a long document to the sentences that matter, in place of cutting off its end.

A word's weight is how often, among the target's training documents that have it, the summary has it
too. Sentences are taken by the weight of the words that they add, for their length.
"""

import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import polars as pl

from sumsift.models.base import SourceLimit, Summariser
from sumsift.models.decoding import Decode
from sumsift.models.saved import load_summariser, reading, write_fields
from sumsift.text.sentences import prose_sentences
from sumsift.text.words import WordTokeniser
from sumsift.training.data import TrainingJob, count_rows, read_rows, sample_rows

FILE = "passages.json"

_PAIRS = 2000  # that the weights are learnt from
_FEWEST_DOCUMENTS = (
    3  # a rarer word has the weight of rare words, or it would give its summary away
)
_SMOOTHING = 3  # documents' worth of that weight, in every other word's
_SHORT_SENTENCE = 40  # characters added to each sentence's length, or "Yes." would often win
_MEASURED_CHARACTERS = 4000  # of a document, to find the length of a token


@dataclass(frozen=True)
class Passages:
    characters: int  # that the model reads
    weights: Mapping[str, float]
    rare: float  # the weight of every other word

    @classmethod
    def learn(cls, settings: SourceLimit, target: Sequence[Path]) -> Self:
        seen, reached, starts = Counter[str](), Counter[str](), []
        rows = sample_rows(count_rows(target), _PAIRS)
        for chunk in read_rows(target, rows, ["document", "summary"]):
            starts += [document[:_MEASURED_CHARACTERS] for document in chunk["document"]]
            for document, summary in zip(*map(_words, chunk.values()), strict=True):
                seen.update(set(document))
                reached.update(set(document) & set(summary))
        rare_words = {word for word, count in seen.items() if count < _FEWEST_DOCUMENTS}
        rare = (1 + sum(map(reached.__getitem__, rare_words))) / (
            2 + sum(map(seen.__getitem__, rare_words))
        )
        weights = {
            word: round((reached[word] + _SMOOTHING * rare) / (seen[word] + _SMOOTHING), 4)
            for word in sorted(seen.keys() - rare_words)
        }
        return cls(max(1, settings.readable_characters(starts)), weights, rare)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / FILE).exists():
            return None
        with reading(folder / FILE) as fields:
            return cls(**fields["passages"])

    def save(self, folder: Path) -> None:
        write_fields(folder / FILE, passages=vars(self))

    def shortened(self, document: str) -> str:
        """Its best sentences that fit, in their order, one on each line."""
        if len(document) <= self.characters:
            return document
        sentences = prose_sentences(document)
        words = _words(sentences)
        counts = Counter(word for own in words for word in own)
        # What a document says often is likelier to be in its summary.
        unsaid = {w: self.weights.get(w, self.rare) * math.log1p(n) for w, n in counts.items()}

        def merit(place: int) -> float:
            added = sum(unsaid.get(word, 0) for word in dict.fromkeys(words[place]))
            return added / (len(sentences[place]) + _SHORT_SENTENCE)

        # A merit only falls as sentences are taken, so only the top of the heap is computed again.
        heap = sorted((-merit(place), place) for place in range(len(sentences)))
        room, taken = self.characters + 1, []
        while heap:
            _, place = heapq.heappop(heap)
            if len(sentences[place]) >= room:
                continue
            if heap and (now := (-merit(place), place)) > heap[0]:
                heapq.heappush(heap, now)
                continue
            taken.append(place)
            room -= len(sentences[place]) + 1
            for word in words[place]:
                unsaid.pop(word, None)
        return "\n".join(sentences[place] for place in sorted(taken)) or document[: self.characters]

    def applied_to(self, job: TrainingJob) -> TrainingJob:
        """The job with every document shortened, so that the model learns on what it will read."""
        folder = job.checkpoints / "passages"
        folder.mkdir(parents=True, exist_ok=True)

        @cache
        def copy(shard: Path) -> Path:
            pairs = pl.read_parquet(shard, columns=["document", "summary"], glob=False)
            documents = pl.Series("document", map(self.shortened, pairs["document"]), pl.String)
            file = folder / f"{copy.cache_info().currsize}.parquet"
            pairs.with_columns(documents).write_parquet(file)
            return file

        data = replace(
            job.data,
            phases=[list(map(copy, phase)) for phase in job.data.phases],
            target=list(map(copy, job.data.target)),
            validation=list(map(copy, job.data.validation)),
        )
        return replace(job, data=data)


@dataclass(frozen=True)
class ReadingPassages(Summariser):
    """A model that is given each long document's passages."""

    model: Summariser
    passages: Passages

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        return self.model.summarise(self.shortened(documents), decode)

    def candidates(self, documents: Sequence[str], decode: Decode, count: int) -> list[list[str]]:
        return self.model.candidates(self.shortened(documents), decode, count)

    def problems(self, documents: Sequence[str], decode: Decode) -> list[str | None]:
        return self.model.problems(self.shortened(documents), decode)

    def seconds(self, documents: Sequence[str], decode: Decode) -> float | None:
        return self.model.seconds(self.shortened(documents), decode)

    def input_stats(self, documents: Sequence[str]) -> dict[str, Any]:
        short = self.shortened(documents)
        stats = self.model.input_stats(short)
        read = (1 - stats["truncated_share"]) * sum(map(len, short))
        long = sum(len(document) > self.passages.characters for document in documents)
        return stats | {
            "truncated_documents": max(long, stats["truncated_documents"]),
            "truncated_share": 1 - read / max(1, sum(map(len, documents))),
            "passages": True,
        }

    def shortened(self, documents: Sequence[str]) -> list[str]:
        return list(map(self.passages.shortened, documents))


def load_trained(folder: Path) -> Summariser:
    """The model in `folder`, which reads long documents as it did in training."""
    model, passages = load_summariser(folder), Passages.load(folder)
    return ReadingPassages(model, passages) if passages else model


def _words(texts: Sequence[str]) -> list[list[str]]:
    return [[word for word in own if word[0].isalnum()] for own in WordTokeniser().split(texts)]
