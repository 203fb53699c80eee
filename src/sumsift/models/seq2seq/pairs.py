"""Pairs as an encoder-decoder trains on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from sumsift.models.seq2seq.folder import TextConfig
from sumsift.models.seq2seq.subwords import Subwords
from sumsift.training.data import Indices, MappedRows, read_rows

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
class Example:
    document: str
    summary: str
    source: list[int]  # what the encoder reads
    labels: list[int]  # what the decoder predicts
    seed: tuple[int, ...]  # of its samples: the same in whichever batch or process it falls


@dataclass(frozen=True)
class Batch:
    """A part of an update. Dividing by the whole update's counts makes the parts add up."""

    pairs: list[Example]
    update_pairs: int
    update_tokens: int  # labels


class TokenisedPairs:
    """The chosen rows of some shards, tokenised once into `file`."""

    def __init__(
        self,
        file: Path,
        shards: Sequence[Path],
        rows: Indices,
        subwords: Subwords,
        text_config: TextConfig,
    ) -> None:
        self._table = MappedRows(file, _SCHEMA, _tokenise(shards, rows, subwords, text_config))
        self.source_tokens = self._table.numbers("source_tokens")
        self.truncated = int(self._table.numbers("truncated").sum())
        self._label_tokens = self._table.numbers("label_tokens")

    def batch(self, update: Indices, places: Indices, seed: tuple[int, ...] = ()) -> Batch:
        """The pairs at these places among the rows of an update."""
        pairs = [
            Example(row["document"], row["summary"], row["source"], row["labels"], (*seed, place))
            for place, row in zip(places.tolist(), self._table.take(update[places]), strict=True)
        ]
        return Batch(pairs, len(update), int(self._label_tokens[update].sum()))


def _tokenise(
    shards: Sequence[Path], rows: Indices, subwords: Subwords, text_config: TextConfig
) -> Iterator[dict[str, Any]]:
    end, limit = subwords.tokeniser.eos_token_id, text_config.summary_tokens
    for chunk in read_rows(shards, rows, ["document", "summary"]):
        sources, cut = subwords.sources(
            chunk["document"], text_config.prefix, text_config.source_tokens
        )
        # A summary that is cut gets no end token, which would teach stopping in mid-sentence.
        labels = [
            ids[:limit] if len(ids) > limit else [*ids, end]
            for ids in subwords.split(chunk["summary"])
        ]
        yield {
            **chunk,
            "source": sources,
            "labels": labels,
            "source_tokens": list(map(len, sources)),
            "label_tokens": list(map(len, labels)),
            "truncated": list(map(int, cut)),
        }
