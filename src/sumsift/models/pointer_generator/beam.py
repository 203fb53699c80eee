"""Beam search over many documents at once. No document's result depends on the others.

B documents still being decoded, K hypotheses each, t tokens so far.
"""

import torch
from torch import Tensor

from sumsift.models.pointer_generator.network import (
    SMALLEST_PROBABILITY,
    Memory,
    PointerNetwork,
    State,
)
from sumsift.models.pointer_generator.vocabulary import FIRST_WORD, PAD, START, STOP


@torch.inference_mode()
def beam_search(
    network: PointerNetwork,
    source: Tensor,
    *,
    beams: int,
    min_tokens: int,
    max_tokens: int,
    no_repeat_ngram: int,
    length_penalty: float = 1.0,
) -> list[list[int]]:
    """For each row, the best by mean log-probability of the first `beams` hypotheses to end."""
    memory, state = network.encode(source)
    tokens = source.new_full((len(source), 1, 1), START)  # [B, K, 1 + t]; K is 1 at first
    scores = memory.states.new_zeros(len(source), 1)  # [B, K], best first
    documents = list(range(len(source)))
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in documents]

    for t in range(max_tokens + 1):
        probabilities, state = network.step(memory, state, tokens[..., -1])
        stop_scores = scores + (probabilities[..., STOP] + SMALLEST_PROBABILITY).log()
        probabilities[..., :FIRST_WORD] = 0
        if 0 < no_repeat_ngram <= t:
            probabilities.scatter_(-1, _repeats(tokens[..., 1:], no_repeat_ngram), 0.0)
        scores, parents, words = _best_continuations(scores, probabilities, beams)

        # A hypothesis ends if stopping would earn a place in the beam, or if it cannot go on.
        stuck = scores[:, 0].isneginf() | (t == max_tokens)  # [B]
        ends = stuck[:, None] | ((stop_scores > scores[:, -1:]) & (t >= min_tokens))
        for row, beam in (ends & stop_scores.isfinite()).nonzero().tolist():
            mean = stop_scores[row, beam].item() / (t + 1) ** length_penalty
            ended[documents[row]].append((mean, tokens[row, beam, 1:].tolist()))

        going = [
            row
            for row, is_stuck in enumerate(stuck.tolist())
            if not is_stuck and len(ended[documents[row]]) < beams
        ]
        if not going:
            break
        if len(going) < len(documents):
            documents = [documents[row] for row in going]
            memory = Memory(*(part[going] for part in memory))
        rows = source.new_tensor(going)
        chosen = rows[:, None], parents[rows]
        state = State(*(part[chosen] for part in state))
        tokens = torch.cat([tokens[chosen], words[rows, :, None]], -1)
        scores = scores[rows]

    return [max(hypotheses)[1] for hypotheses in ended]


def _best_continuations(
    scores: Tensor, probabilities: Tensor, beams: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The new scores, the hypotheses that they extend, and the words they add: each [B, K]."""
    # Choosing within each hypothesis first saves the logarithm of the whole distribution.
    width = min(beams, probabilities.shape[-1])
    best, words = probabilities.topk(width)  # [B, K, width]
    candidates = (scores[..., None] + best.log()).flatten(1)
    scores, places = candidates.topk(min(beams, candidates.shape[1]))
    return scores, places // width, words.flatten(1).gather(1, places)


def _repeats(tokens: Tensor, n: int) -> Tensor:
    """The ids that would complete an n-gram already in `tokens` [B, K, t], filled out with PAD."""
    ngrams = tokens.unfold(-1, n, 1)  # [B, K, t - n + 1, n]
    begun = (ngrams[..., :-1] == ngrams[..., -1:, 1:]).all(-1)
    return torch.where(begun, ngrams[..., -1], PAD)
