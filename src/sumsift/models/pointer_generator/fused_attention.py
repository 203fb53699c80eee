"""Teacher-forced attention on a CPU, in loops that Numba compiles.

Autograd would write and keep all B·T·S·A features. These loops compute them in registers, once in
each direction. S is the innermost axis, so that they run on whole vectors.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

Array = NDArray[np.floating]

_VECTOR = 32  # S is padded to a multiple, since a loop's remainder runs a number at a time
_compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
)

# Lambert's continued fraction for tanh(x) / x up to its term 23, as a ratio of polynomials in x².
_ABOVE = tuple(np.array([78, 75075, 18378360, 1571349780, 45831035250, 316234143225], np.float32))
_BELOW = tuple(
    np.array([1, 3003, 1351350, 192972780, 9820936125, 151242416325, 316234143225], np.float32)
)
_SATURATED = np.float32(7.7)


class FusedAttention(torch.autograd.Function):
    """`keys` [B, S, A], `queries` [B, T, A], and how many words each document and summary has."""

    @staticmethod
    def forward(
        ctx: Any,
        keys: Tensor,
        queries: Tensor,
        v: Tensor,
        w_c: Tensor,
        words: Tensor,
        steps: Tensor,
    ) -> Tensor:
        padded = functional.pad(keys.mT, (0, -keys.shape[1] % _VECTOR)).contiguous()
        attention = keys.new_zeros(*queries.shape[:2], padded.shape[-1])
        weights = torch.stack([v, w_c]).repeat(len(keys), 1, 1)
        given = padded, queries.contiguous(), weights, torch.stack([words, steps], 1), attention
        _for_each_row(_forward, *given)
        ctx.save_for_backward(*given)
        return attention[..., : keys.shape[1]]

    @staticmethod
    def backward(ctx: Any, d_attention: Tensor) -> tuple[Tensor | None, ...]:
        d_keys, d_queries, d_weights = found = [torch.zeros_like(x) for x in ctx.saved_tensors[:3]]
        _for_each_row(_backward, *ctx.saved_tensors, d_attention.contiguous(), *found)
        return d_keys.mT[:, : d_attention.shape[-1]], d_queries, *d_weights.sum(0), None, None


def _for_each_row(loop: Callable[..., None], *tensors: Tensor) -> None:
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        list(threads.map(loop, *(tensor.detach().numpy() for tensor in tensors)))


@_compiled
def _tanh(x: Any) -> Any:
    """Within 1e-6. Unlike a call to the C library, it lets the loop around it be vectorised."""
    x = _SATURATED if x > _SATURATED else -_SATURATED if x < -_SATURATED else x
    a, b, y = _ABOVE, _BELOW, x * x
    above = ((((a[0] * y + a[1]) * y + a[2]) * y + a[3]) * y + a[4]) * y + a[5]
    below = (((((b[0] * y + b[1]) * y + b[2]) * y + b[3]) * y + b[4]) * y + b[5]) * y + b[6]
    return x * above / below


@_compiled
def _forward(keys: Array, queries: Array, weights: Array, sizes: Any, attention: Array) -> None:
    (words, steps), coverage = sizes, np.zeros_like(keys[0])
    width = words + -words % _VECTOR
    for t in range(steps):
        energy = np.zeros_like(coverage)
        for a in range(len(keys)):
            key, query, v, w_c = keys[a], queries[t, a], weights[0, a], weights[1, a]
            for s in range(width):
                energy[s] += v * _tanh(key[s] + query + w_c * coverage[s])
        shares = np.exp(energy[:words] - energy[:words].max())
        attention[t, :words] = shares / shares.sum()
        coverage += attention[t]


@_compiled
def _backward(
    keys: Array,
    queries: Array,
    weights: Array,
    sizes: Any,
    attention: Array,
    d_attention: Array,
    d_keys: Array,
    d_queries: Array,
    d_weights: Array,
) -> None:
    (words, steps), coverage = sizes, attention.sum(0)
    width, zero, one = words + -words % _VECTOR, np.float32(0), np.float32(1)
    d_energy, d_coverage = np.zeros_like(coverage), np.zeros_like(coverage)
    for t in range(steps - 1, -1, -1):
        coverage -= attention[t]
        shares, d_shares = attention[t, :words], d_attention[t, :words] + d_coverage[:words]
        d_energy[:words] = shares * (d_shares - (shares * d_shares).sum())  # through the softmax
        for a in range(len(keys)):
            key, query, v, w_c = keys[a], queries[t, a], weights[0, a], weights[1, a]
            d_key, d_query, d_v, d_w_c = d_keys[a], zero, zero, zero
            for s in range(width):
                feature = _tanh(key[s] + query + w_c * coverage[s])
                d_inside = d_energy[s] * v * (one - feature * feature)
                d_key[s] += d_inside
                d_coverage[s] += d_inside * w_c
                d_query += d_inside
                d_v += d_energy[s] * feature
                d_w_c += d_inside * coverage[s]
            d_queries[t, a] = d_query
            d_weights[0, a] += d_v
            d_weights[1, a] += d_w_c
