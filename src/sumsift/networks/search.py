"""Greedy and beam search, with the summaries that transformers' `generate` gives.

It is faster, since the beams share their document's keys, and a finished document leaves the batch.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import GenerationConfig, NoRepeatNGramLogitsProcessor

from sumsift.networks.network import DocumentIndex, Network
from sumsift.networks.sampling import top

_KNOWN_RULES = {
    *("decoder_start_token_id", "forced_bos_token_id", "eos_token_id", "pad_token_id"),
    *("min_new_tokens", "max_new_tokens", "no_repeat_ngram_size", "sequence_bias"),
    *("num_beams", "length_penalty", "do_sample", "use_cache", "transformers_version"),
}
_WITHOUT_EFFECT = {"repetition_penalty": 1, "early_stopping": False}


def can_search(config: GenerationConfig) -> bool:
    """An untrained model may bring rules of its own, which only `generate` knows."""
    rules = config.to_diff_dict().items()
    are_known = (key in _KNOWN_RULES or _WITHOUT_EFFECT.get(key) == value for key, value in rules)
    return isinstance(config.eos_token_id, int) and all(are_known)


@torch.no_grad()
def search(
    network: Network, sources: Sequence[list[int]], config: GenerationConfig
) -> list[list[int]]:
    """The tokens of each source's best summary."""
    encoded, cache, beams = network.encode(sources), network.new_cache(), config.num_beams
    device, power = (
        encoded.real.device,
        1 if config.length_penalty is None else config.length_penalty,
    )
    documents = torch.arange(len(sources), device=device)  # those that are still being written
    tokens = latest = documents.new_tensor(network.opening).expand(len(sources), -1)
    sums = torch.zeros(len(sources), 1, device=device)  # of log-probabilities [documents, beams]
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in sources]

    for length in range(len(network.opening), config.max_new_tokens + 1):
        width = sums.shape[1]
        slots = (documents[:, None] * beams + torch.arange(width, device=device)).flatten()
        states = network.decode(encoded, latest, DocumentIndex(slots, beams), cache)[:, -1]
        scores = _with_rules(network.logits(states).log_softmax(dim=1), tokens, config)
        sums, places = top((scores + sums.view(-1, 1)).view(len(documents), -1), 2 * beams)
        rows = (
            places // scores.shape[1] + width * torch.arange(len(documents), device=device)[:, None]
        )
        chosen = places % scores.shape[1]

        ends = (chosen == network.end) | (length == config.max_new_tokens)
        for at, rank in ends[:, :beams].nonzero().tolist():
            own = finished[int(documents[at])]
            summary = [*tokens[rows[at, rank]].tolist(), int(chosen[at, rank])]
            own.append((float(sums[at, rank] / length**power), summary))
            own[:] = sorted(own, key=lambda scored: -scored[0])[:beams]

        sums, ranks = sums.masked_fill(ends, -torch.inf).topk(beams)
        to_beat = [own[-1][0] if len(own) == beams else -torch.inf for own in finished]
        goes_on = sums[:, 0] / length**power > sums.new_tensor(to_beat)[documents]
        if not goes_on.any():
            break
        rows, chosen = (each.gather(1, ranks)[goes_on].flatten() for each in (rows, chosen))
        documents, sums, latest = documents[goes_on], sums[goes_on], chosen[:, None]
        tokens = torch.cat([tokens[rows], latest], dim=1)
        network.keep_rows(cache, rows)
    return [own[0][1] if own else [] for own in finished]


def _with_rules(scores: Tensor, tokens: Tensor, config: GenerationConfig) -> Tensor:
    for [token], bias in config.sequence_bias or ():
        scores[:, token] += bias
    if tokens.shape[1] <= config.min_new_tokens:
        scores[:, config.eos_token_id] = -torch.inf
    if config.no_repeat_ngram_size:
        scores = NoRepeatNGramLogitsProcessor(config.no_repeat_ngram_size)(tokens, scores)
    return scores
