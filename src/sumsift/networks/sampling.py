"""The summaries that the model writes during self-critical training, and for reranking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sumsift.networks.network import DocumentIndex, Encoded, Network

TOP_K, TEMPERATURE = 20, 0.8  # of the candidates for reranking
_BLOCK = 64


@dataclass(frozen=True)
class SampledSummary:
    tokens: list[int]  # with the end token if it was drawn, and with nothing forced
    kept: Tensor  # [tokens, top_k]: what each was drawn among, with -1 where top-p cut


@torch.no_grad()
def sample_summaries(
    network: Network,
    encoded: Encoded,
    uniforms: Tensor,
    top_k: int,
    top_p: float,
    temperature: float = 1.0,
) -> list[list[SampledSummary]]:
    """Each document's samples, decided by `uniforms` [documents, samples, most tokens] in [0, 1).

    A number of 0 picks the likeliest token, so a greedy summary is one more row of the same pass.
    """
    documents, samples, most = uniforms.shape
    device = encoded.real.device
    uniforms = uniforms.flatten(0, 1).to(device)
    tokens = torch.full(uniforms.shape, -1, device=device)
    kept = torch.full((*uniforms.shape, top_k), -1, device=device)

    index = DocumentIndex(torch.arange(len(uniforms), device=device), samples)
    latest = tokens.new_tensor(network.opening).expand(len(uniforms), -1)
    cache = network.new_cache()
    with network.autocast():  # around the loop, so that the weights are cast once
        for place in range(most):
            logits = network.logits(network.decode(encoded, latest, index, cache)[:, -1])
            rows = index.slots
            chosen, among = _choose(logits.div_(temperature), uniforms[rows, place], top_k, top_p)
            tokens[rows, place], kept[rows, place, : among.shape[1]] = chosen, among

            going_on = (chosen != network.end).nonzero()[:, 0]
            if not len(going_on):
                break
            if len(going_on) < len(rows):
                index = index.only(going_on)
                network.keep_rows(cache, going_on)
            latest = chosen[going_on, None]

    written = [[token for token in row if token >= 0] for row in tokens.tolist()]
    drawn = [
        SampledSummary(row, among[: len(row)]) for row, among in zip(written, kept, strict=True)
    ]
    return [drawn[document * samples : (document + 1) * samples] for document in range(documents)]


@torch.no_grad()
def sample_candidates(
    network: Network, sources: Sequence[list[int]], count: int, most: int
) -> list[list[SampledSummary]]:
    """Of `count` samples for each source, those that end within `most` tokens.

    Each source seeds its own samples, so they do not depend on the other sources.
    """
    drawn = [np.random.default_rng(ids).random((count, most), np.float32) for ids in sources]
    uniforms = torch.from_numpy(np.stack(drawn))
    samples = sample_summaries(network, network.encode(sources), uniforms, TOP_K, 1, TEMPERATURE)
    return [[each for each in own if each.tokens[-1] == network.end] for own in samples]


def _choose(logits: Tensor, uniforms: Tensor, top_k: int, top_p: float) -> tuple[Tensor, Tensor]:
    best, ids = top(logits, min(top_k, logits.shape[1]))
    probabilities = best.softmax(dim=1)
    is_cut = probabilities.cumsum(dim=1) - probabilities >= top_p
    cumulative = probabilities.masked_fill(is_cut, 0).cumsum(dim=1)
    # Logits that are not finite pick the first token here, and are reported through the loss.
    rank = (cumulative < uniforms[:, None] * cumulative[:, -1:]).sum(dim=1, keepdim=True)
    return ids.gather(1, rank)[:, 0], ids.masked_fill(is_cut, -1)


def top(logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`topk`, which on a CPU is slow: the k largest lie in the k blocks with the largest maxima."""
    rows, size = logits.shape
    blocks = size // _BLOCK
    if not logits.is_cpu or blocks < 2 * k:
        return logits.topk(k)
    maxima = logits[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK)).amax(dim=2)
    starts = maxima.topk(k, sorted=False).indices * _BLOCK
    rest = torch.arange(blocks * _BLOCK, size).expand(rows, -1)
    ids = torch.cat([(starts[..., None] + torch.arange(_BLOCK)).flatten(1), rest], dim=1)
    best, places = logits.gather(1, ids).topk(k)
    return best, ids.gather(1, places)


def kept_log_probabilities(
    network: Network, states: Tensor, samples: Sequence[SampledSummary]
) -> Tensor:
    """Of each token of each sample [all their tokens], among the tokens that it was drawn from."""
    kept = torch.cat([sample.kept for sample in samples])
    tokens = torch.tensor([token for sample in samples for token in sample.tokens])
    among, columns = kept.clamp(min=0).unique(return_inverse=True)
    logits = network.logits(states, among).gather(1, columns).masked_fill(kept < 0, -torch.inf)
    return logits.log_softmax(dim=1)[kept == tokens.to(kept.device)[:, None]]
