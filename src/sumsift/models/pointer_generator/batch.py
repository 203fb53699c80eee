"""Tokens as padded tensors of extended ids."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sumsift.models.pointer_generator.vocabulary import PAD, STOP, UNKNOWN, Vocabulary

Tokens = Sequence[str]


def source_batch(
    documents: Sequence[Tokens], vocabulary: Vocabulary, device: str
) -> tuple[Tensor, list[dict[str, int]]]:
    """Ids [B, S], and each document's extension of the vocabulary."""
    extensions = [vocabulary.unknown_words(document) for document in documents]
    # Attention needs somewhere to look, so an empty document reads as one unknown word.
    ids = [
        vocabulary.encode(document, extension) or [UNKNOWN]
        for document, extension in zip(documents, extensions, strict=True)
    ]
    return _padded(ids, device), extensions


def training_batch(
    pairs: Sequence[tuple[Tokens, Tokens]], vocabulary: Vocabulary, limit: int, device: str
) -> tuple[Tensor, Tensor]:
    """Source [B, S] and gold [B, T] ids. A summary cut at `limit` gets no stop token."""
    # Longest summary first: attention then skips the rows that have ended.
    pairs = sorted(pairs, key=lambda pair: -len(pair[1]))
    source, extensions = source_batch([document for document, _ in pairs], vocabulary, device)
    gold = [
        vocabulary.encode(summary[:limit], extension) + ([STOP] if len(summary) <= limit else [])
        for (_, summary), extension in zip(pairs, extensions, strict=True)
    ]
    return source, _padded(gold, device)


def _padded(rows: Sequence[Sequence[int]], device: str) -> Tensor:
    ids = np.full((len(rows), max(map(len, rows))), PAD, dtype=np.int64)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row
    return torch.from_numpy(ids).to(device)
