"""Additive attention with coverage: equations 1, 2, 10 and 11 of See et al. (2017).

B rows, S source positions, T summary positions, A attention features.
"""

from typing import Any

import torch
from torch import Tensor


def attend(
    keys: Tensor, query: Tensor, coverage: Tensor, v: Tensor, w_c: Tensor | None, padding: Tensor
) -> Tensor:
    """One step's attention [..., S]: the softmax of v · tanh(x).

    tanh(x) is 2 sigmoid(2x) - 1, and a softmax ignores the constant. PyTorch's sigmoid is several
    times as fast as its tanh on some CPUs, where tanh would be half of a training step.
    """
    return (_features(keys, query, coverage, w_c) @ (2 * v) + padding).softmax(-1)


def _features(keys: Tensor, query: Tensor, coverage: Tensor, w_c: Tensor | None) -> Tensor:
    """sigmoid(2x) [..., S, A], for x = W_h h_i + W_s s_t + w_c c_i + b and a query [..., A]."""
    doubled = torch.add(2 * query.unsqueeze(-2), keys, alpha=2)
    if w_c is not None:
        doubled.addcmul_(coverage.unsqueeze(-1), w_c, value=2)
    return doubled.sigmoid_()


def attend_to_all(
    keys: Tensor,  # [B, S, A]
    queries: Tensor,  # [B, T, A]
    v: Tensor,  # [A]
    w_c: Tensor | None,  # [A], or None without coverage
    padding: Tensor,  # [B, S], 0 at words and -inf at padding
    live: Tensor,  # [B, T], False at padding
) -> Tensor:
    """The attention [B, T, S] of a whole teacher-forced summary. Only live rows have meaning."""
    row_numbers = torch.arange(1, len(live) + 1, device=live.device)
    rows_needed = (live * row_numbers[:, None]).amax(0).tolist()
    inputs = keys, queries, v, w_c, padding, rows_needed
    attention: Tensor = _Attention.apply(*inputs)  # type: ignore[no-untyped-call]
    return attention


def coverage_of(attention: Tensor) -> Tensor:
    """The attention that each source position got before each step: [B, T, S]."""
    return torch.nn.functional.pad(attention[:, :-1].cumsum(1), (0, 0, 1, 0))


class _Attention(torch.autograd.Function):
    """Autograd would keep all B·T·S·A features, 1.3 GB at the paper's size.

    This recomputes one step's features at a time in the backward pass instead, which is also
    faster, because they are still in the cache when they are used.
    """

    @staticmethod
    def forward(
        ctx: Any,
        keys: Tensor,
        queries: Tensor,
        v: Tensor,
        w_c: Tensor | None,
        padding: Tensor,
        rows_needed: list[int],
    ) -> Tensor:
        attention = keys.new_zeros(*queries.shape[:2], keys.shape[1])
        coverage = torch.zeros_like(padding)
        for t, n in enumerate(rows_needed):
            attention[:n, t] = attend(keys[:n], queries[:n, t], coverage[:n], v, w_c, padding[:n])
            coverage += attention[:, t]
        ctx.save_for_backward(keys, queries, v, w_c, attention)
        ctx.rows_needed = rows_needed
        return attention

    @staticmethod
    def backward(ctx: Any, d_attention: Tensor) -> tuple[Tensor | None, ...]:
        keys, queries, v, w_c, attention = ctx.saved_tensors
        coverage = coverage_of(attention)
        d_keys, d_queries = torch.zeros_like(keys), torch.zeros_like(queries)
        d_v, d_w_c = torch.zeros_like(v), torch.zeros_like(v)
        d_coverage = torch.zeros_like(attention[:, 0])  # [B, S], from all later steps
        factor = 4 * v  # the energy is 2v · sigmoid(2x)
        for t, n in reversed(list(enumerate(ctx.rows_needed))):
            a, d_a = attention[:n, t], d_attention[:n, t] + d_coverage[:n]
            d_energy = a * (d_a - (a * d_a).sum(-1, keepdim=True))  # through the softmax
            features = _features(keys[:n], queries[:n, t], coverage[:n, t], w_c)  # [n, S, A]
            d_v += d_energy.flatten() @ features.flatten(0, 1)
            # The gradient at x, but for `factor`, which is applied once at the end.
            d_inside = torch.ops.aten.sigmoid_backward(
                d_energy.unsqueeze(-1), features, grad_input=features
            )
            d_keys[:n].add_(d_inside)
            d_queries[:n, t] = d_inside.sum(1)
            if w_c is not None:
                d_w_c += coverage[:n, t].flatten() @ d_inside.flatten(0, 1)
                d_coverage[:n].add_(d_inside @ (factor * w_c))
        d_coverage_weights = None if w_c is None else d_w_c * factor
        return d_keys * factor, d_queries * factor, 2 * d_v, d_coverage_weights, None, None
