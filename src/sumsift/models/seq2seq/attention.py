"""Attention in which all the summaries of a document read one copy of its keys and values."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from sumsift.networks.network import DocumentIndex

NAME = "sumsift_shared"

Packed = tuple[list[int], list[int]]  # the lengths of the summaries and the documents in one row


def _attention(
    module: nn.Module,
    query: Tensor,  # [rows, heads, tokens, size]
    key: Tensor,  # [rows or documents, heads, keys, size]
    value: Tensor,
    attention_mask: Tensor | None,  # added to the scores
    *,
    scaling: float,
    dropout: float = 0.0,
    position_bias: Tensor | None = None,
    index: DocumentIndex | None = None,
    source_bias: Tensor | None = None,  # [documents, 1, 1, keys]
    packed: Packed | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    if packed:
        summaries, documents = packed
        keys = summaries if module.is_causal else documents
        parts = []
        for q, k, v in zip(
            query.split(summaries, 2), key.split(keys, 2), value.split(keys, 2), strict=True
        ):
            own, bias = (..., slice(q.shape[2]), slice(q.shape[2])), None
            if module.is_causal:  # with relative positions, each summary has the first one's bias
                assert attention_mask is not None
                assert position_bias is not None
                bias = attention_mask[own] + position_bias[own]
            parts.append(_attend(q, k, v, bias, scaling, dropout))
        return torch.cat(parts, 2).transpose(1, 2), None

    if index is None or module.is_causal:
        bias = attention_mask
        if position_bias is not None:
            bias = position_bias if bias is None else position_bias + bias
        return _attend(query, key, value, bias, scaling, dropout).transpose(1, 2), None

    # Queries do not see each other, so a document's rows can pass as one long row.
    _rows, heads, tokens, size = query.shape
    slotted = query.new_zeros(len(key) * index.slots_per_document, tokens, heads, size)
    slotted[index.slots] = query.transpose(1, 2)
    joined = slotted.view(len(key), -1, heads, size).transpose(1, 2)
    read = _attend(joined, key, value, source_bias, scaling, dropout)
    return read.transpose(1, 2).reshape(slotted.shape)[index.slots], None


def _attend(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scaling: float, dropout: float
) -> Tensor:
    bias = None if bias is None else bias.to(query.dtype)
    if not query.is_cpu:
        return functional.scaled_dot_product_attention(
            query, key, value, bias, dropout, scale=scaling
        )
    # On a CPU the fused kernel is several times slower than this in bf16.
    scores = (query * scaling) @ key.mT
    weights = torch.softmax(scores if bias is None else scores.add_(bias), dim=-1)
    return functional.dropout(weights, dropout) @ value


AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, eager_mask)
