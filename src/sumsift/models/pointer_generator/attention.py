"""Additive attention with coverage: equations 1, 2, 10 and 11 of See et al. (2017).

B rows, S source positions, T summary positions, A attention features.
"""

import torch
from torch import Tensor


def attend(
    keys: Tensor, query: Tensor, coverage: Tensor, v: Tensor, w_c: Tensor, padding: Tensor
) -> Tensor:
    """One step's attention [..., S]: the softmax of v · tanh(W_h h_i + W_s s_t + w_c c_i + b).

    tanh(x) is 2 sigmoid(2x) - 1, and a softmax ignores the constant. PyTorch's sigmoid is several
    times as fast as its tanh on some CPUs.
    """
    doubled = torch.add(2 * query.unsqueeze(-2), keys, alpha=2)
    features = doubled.addcmul_(coverage.unsqueeze(-1), w_c, value=2).sigmoid_()  # [..., S, A]
    return (features @ (2 * v) + padding).softmax(-1)


def attend_to_all(
    keys: Tensor,  # [B, S, A]
    queries: Tensor,  # [B, T, A]
    v: Tensor,  # [A]
    w_c: Tensor,  # [A]
    padding: Tensor,  # [B, S], 0 at words and -inf at padding
    live: Tensor,  # [B, T], False at padding
) -> Tensor:
    """The attention [B, T, S] of a whole teacher-forced summary. Only live rows have meaning."""
    if not keys.is_cpu:
        return attend_in_turn(keys, queries, v, w_c, padding)
    from sumsift.models.pointer_generator.fused_attention import FusedAttention  # imports Numba

    inputs = keys, queries, v, w_c, (padding == 0).sum(1), live.sum(1)
    attention: Tensor = FusedAttention.apply(*inputs)  # type: ignore[no-untyped-call]
    return attention


def attend_in_turn(
    keys: Tensor, queries: Tensor, v: Tensor, w_c: Tensor, padding: Tensor
) -> Tensor:
    coverage, steps = torch.zeros_like(padding), []
    for query in queries.unbind(1):
        steps.append(attend(keys, query, coverage, v, w_c, padding))
        coverage = coverage + steps[-1]
    return torch.stack(steps, 1)


def coverage_of(attention: Tensor) -> Tensor:
    """The attention that each source position got before each step: [B, T, S]."""
    return torch.nn.functional.pad(attention[:, :-1].cumsum(1), (0, 0, 1, 0))
