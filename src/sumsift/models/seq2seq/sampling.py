"""The summaries that the model writes during self-critical training, and for reranking."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from sumsift.models.decoding import Decode
from sumsift.models.seq2seq.attention import DocumentIndex
from sumsift.models.seq2seq.generation import decoding_config
from sumsift.models.seq2seq.network import DecoderCache, Encoded, Network, cache_argument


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
    latest = torch.tensor(network.opening, device=device).expand(len(uniforms), -1)
    cache = DecoderCache()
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


def _choose(logits: Tensor, uniforms: Tensor, top_k: int, top_p: float) -> tuple[Tensor, Tensor]:
    best, ids = logits.topk(min(top_k, logits.shape[1]))
    probabilities = best.softmax(dim=1)
    is_cut = probabilities.cumsum(dim=1) - probabilities >= top_p
    cumulative = probabilities.masked_fill(is_cut, 0).cumsum(dim=1)
    # Logits that are not finite pick the first token here, and are reported through the loss.
    rank = (cumulative < uniforms[:, None] * cumulative[:, -1:]).sum(dim=1, keepdim=True)
    return ids.gather(1, rank)[:, 0], ids.masked_fill(is_cut, -1)


def kept_log_probabilities(
    network: Network, states: Tensor, samples: Sequence[SampledSummary]
) -> Tensor:
    """Of each token of each sample [all their tokens], among the tokens that it was drawn from."""
    kept = torch.cat([sample.kept for sample in samples])
    tokens = torch.tensor([token for sample in samples for token in sample.tokens])
    among, columns = kept.clamp(min=0).unique(return_inverse=True)
    logits = network.logits(states, among).gather(1, columns).masked_fill(kept < 0, -torch.inf)
    return logits.log_softmax(dim=1)[kept == tokens.to(kept.device)[:, None]]


@torch.no_grad()
def beam_search(network: Network, encoded: Encoded, beams: int, most: int) -> list[list[int]]:
    model = network.model
    with network.autocast():
        written = model.generate(
            encoder_outputs=BaseModelOutput(encoded.states),
            attention_mask=encoded.real.long(),
            generation_config=decoding_config(
                model.generation_config, Decode(beams=beams), 0, most
            ),
            **{cache_argument(model): DecoderCache()},
        )
    return list(written[:, len(network.opening) :].tolist())
