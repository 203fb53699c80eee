"""Pairs as a pretrained model trains on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from sumsift.training.data import Indices, MappedRows, read_rows

Tokenised = tuple[list[list[int]], list[list[int]], list[bool]]  # sources, labels, which were cut
Tokenise = Callable[[Sequence[str], Sequence[str]], Tokenised]  # of documents and summaries

_SCHEMA = pa.schema(
    {
        "document": pa.string(),
        "summary": pa.string(),
        "source": pa.list_(pa.int32()),
        "labels": pa.list_(pa.int32()),
        "source_tokens": pa.int64(),
        "label_tokens": pa.int64(),
        "truncated": pa.int64(),
    }
)


@dataclass(frozen=True)
class TokenisedPair:
    document: str
    summary: str
    source: list[int]  # what the model reads
    labels: list[int]  # what it predicts
    seed: tuple[int, ...]  # of its samples: the same in whichever batch or process it falls


@dataclass(frozen=True)
class Batch:
    """A part of an update. Dividing by the whole update's counts makes the parts add up."""

    pairs: list[TokenisedPair]
    update_pairs: int
    update_tokens: int  # labels


class TokenisedPairs:
    """The chosen rows of some shards, tokenised once into `file`."""

    def __init__(
        self,
        file: Path,
        shards: Sequence[Path],
        rows: Indices,
        tokenise: Tokenise,
    ) -> None:
        self._table = MappedRows(file, _SCHEMA, _chunks(shards, rows, tokenise))
        self.source_tokens = self._table.numbers("source_tokens")
        self.truncated = int(self._table.numbers("truncated").sum())
        self._label_tokens = self._table.numbers("label_tokens")

    def batch(self, update: Indices, places: Indices, seed: tuple[int, ...] = ()) -> Batch:
        """The pairs at these places among the rows of an update."""
        pairs = [
            TokenisedPair(
                row["document"], row["summary"], row["source"], row["labels"], (*seed, place)
            )
            for place, row in zip(places.tolist(), self._table.take(update[places]), strict=True)
        ]
        return Batch(pairs, len(update), int(self._label_tokens[update].sum()))


def _chunks(shards: Sequence[Path], rows: Indices, tokenise: Tokenise) -> Iterator[dict[str, Any]]:
    for chunk in read_rows(shards, rows, ["document", "summary"]):
        sources, labels, cut = tokenise(chunk["document"], chunk["summary"])
        yield {
            **chunk,
            "source": sources,
            "labels": labels,
            "source_tokens": list(map(len, sources)),
            "label_tokens": list(map(len, labels)),
            "truncated": list(map(int, cut)),
        }
