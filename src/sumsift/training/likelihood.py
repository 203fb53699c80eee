"""The loss of ordinary fine-tuning."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from sumsift.models.seq2seq.attention import Seating
from sumsift.models.seq2seq.network import Network
from sumsift.training.loop import Metrics
from sumsift.training.pairs import Batch


def log_probabilities(
    network: Network, states: Tensor, summaries: Sequence[Sequence[int]]
) -> Tensor:
    """Of each token of each summary [all their tokens], given the state before it."""
    tokens = torch.tensor([token for summary in summaries for token in summary])
    logits = network.logits(states)
    return -functional.cross_entropy(logits, tokens.to(logits.device), reduction="none")


def likelihood_loss(network: Network, batch: Batch) -> tuple[Tensor, Metrics]:
    encoded = network.encode([pair.source for pair in batch.pairs])
    references = [pair.labels for pair in batch.pairs]
    seating = Seating(torch.arange(len(references), device=encoded.real.device), 1)
    states = network.forced_states(encoded, references, seating)
    return -log_probabilities(network, states, references).sum() / batch.update_tokens, {}
