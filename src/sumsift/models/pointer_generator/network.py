"""The Pointer-Generator of See, Liu and Manning (2017). Equation numbers are theirs.

B rows, S source positions, T summary positions, V words, E embedding size, H hidden size.
Ids of V and above are a document's own unknown words: they can be copied but not generated.
"""

from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sumsift.models.pointer_generator.attention import attend, attend_to_all, coverage_of
from sumsift.models.pointer_generator.vocabulary import PAD, START, UNKNOWN
from sumsift.networks.network import Autocast

SMALLEST_PROBABILITY = 1e-12  # keeps the logarithm finite


class Memory(NamedTuple):
    """What the decoder reads of the documents."""

    source: Tensor  # [B, S] ids
    states: Tensor  # [B, S, 2H]
    keys: Tensor  # [B, S, 2H]
    padding: Tensor  # [B, S], 0 at words and -inf at padding


class State(NamedTuple):
    """The decoder's state, for K hypotheses a document."""

    hidden: Tensor  # [B, K, H]
    cell: Tensor  # [B, K, H]
    coverage: Tensor  # [B, K, S]


class WordProbability(torch.autograd.Function):
    """The softmax of a linear layer [N, V], at one word for each row.

    Autograd would make three more arrays of that size. The gradient needs none: with q the result
    and P the softmax, that of the logits is q · (one-hot − P).
    """

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, words: Tensor) -> Tensor:
        logits = functional.linear(states, weight, bias)
        every = torch.softmax(logits, -1, out=logits)
        own = every.gather(1, words[:, None]).to(states.dtype)
        ctx.save_for_backward(states, weight, words, every, own)
        return own.squeeze(1)

    @staticmethod
    def backward(ctx: Any, d_own: Tensor) -> tuple[Tensor | None, ...]:
        states, weight, words, every, own = ctx.saved_tensors
        scale = d_own[:, None] * own
        d_states = scale * (weight[words] - every @ weight.to(every.dtype))
        scaled = torch.cat([scale * states, scale], 1)  # the bias is the weight of a constant 1
        d_layer = -(scaled.T.to(every.dtype) @ every).T.to(weight.dtype)
        d_layer.index_add_(0, words, scaled)
        return d_states, d_layer[:, :-1], d_layer[:, -1], None


class PointerNetwork(nn.Module):
    def __init__(self, words: int, embedding: int, hidden: int, seed: int = 0) -> None:
        super().__init__()
        self.words = words
        self.autocast: Autocast = nullcontext  # of the output layer, the bulk of the work
        self.embedding = nn.Embedding(words, embedding)
        self.left_to_right = nn.LSTM(embedding, hidden, batch_first=True)
        self.right_to_left = nn.LSTM(embedding, hidden, batch_first=True)
        self.first_hidden = nn.Linear(2 * hidden, hidden)
        self.first_cell = nn.Linear(2 * hidden, hidden)
        self.decoder = nn.LSTM(embedding, hidden, batch_first=True)
        self.key = nn.Linear(2 * hidden, 2 * hidden, bias=False)
        self.query = nn.Linear(hidden, 2 * hidden)
        self.v = nn.Parameter(torch.empty(2 * hidden))
        self.w_c = nn.Parameter(torch.empty(2 * hidden))
        self.mix = nn.Linear(3 * hidden, hidden)
        self.output = nn.Linear(hidden, words)
        self.switch = nn.Linear(3 * hidden + embedding, 1)
        self._initialise(torch.Generator().manual_seed(seed))

    @torch.no_grad()
    def _initialise(self, generator: torch.Generator) -> None:
        for name, parameter in self.named_parameters():
            # With w_c at 0, a model that has had no coverage phase ignores coverage.
            if "bias" in name or name == "w_c":
                parameter.zero_()
            elif name == "embedding.weight":
                parameter.normal_(generator=generator)
            else:
                bound = parameter.shape[-1] ** -0.5
                parameter.uniform_(-bound, bound, generator=generator)

    def embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.embedding(ids.masked_fill(ids >= self.words, UNKNOWN))
        return embedded

    def encode(self, source: Tensor) -> tuple[Memory, State]:
        # Reversing each row within its length leaves the padding last in both directions. That
        # equals a packed bidirectional LSTM, and unlike it runs in the CPU's fused kernel.
        is_word = source != PAD
        last = is_word.sum(1) - 1  # [B]
        rows = torch.arange(len(source), device=source.device)
        positions = torch.arange(source.shape[1], device=source.device)
        mirror = torch.where(is_word, last[:, None] - positions, positions)  # [B, S]
        rightward, _ = self.left_to_right(self.embed(source))
        leftward, _ = self.right_to_left(self.embed(source.gather(1, mirror)))
        final = torch.cat([rightward[rows, last], leftward[rows, last]], -1)[:, None]  # [B, 1, 2H]
        leftward = leftward.gather(1, mirror[..., None].expand_as(leftward))
        states = torch.cat([rightward, leftward], -1)
        zeros = states.new_zeros(source.shape)
        return (
            Memory(source, states, self.key(states), zeros.masked_fill(~is_word, -torch.inf)),
            State(self.first_hidden(final).relu(), self.first_cell(final).relu(), zeros[:, None]),
        )

    def read_out(self, embedded: Tensor, hidden: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """The output layer's input (equation 4), and the probability of generating (equation 8)."""
        mixed = self.mix(torch.cat([hidden, context], -1))
        return mixed, self.switch(torch.cat([hidden, context, embedded], -1)).sigmoid()

    def loss(self, source: Tensor, gold: Tensor, coverage_weight: float | None) -> Tensor:
        """Each summary's mean loss a token [B] (equation 13). A weight of None is no coverage."""
        memory, state = self.encode(source)
        live = gold != PAD  # [B, T]
        embedded = self.embed(functional.pad(gold[:, :-1], (1, 0), value=START))
        hidden, _ = self.decoder(embedded, _for_lstm(state))  # [B, T, H]
        w_c = torch.zeros_like(self.w_c) if coverage_weight is None else self.w_c
        attention = attend_to_all(
            memory.keys, self.query(hidden), self.v, w_c, memory.padding, live
        )  # [B, T, S]
        context = attention @ memory.states  # [B, T, 2H]

        # Equation 9, but only at the N live positions and only for the gold word.
        mixed, p_gen = self.read_out(embedded[live], hidden[live], context[live])
        word, p_gen = gold[live], p_gen.squeeze(-1)  # [N]
        known = word < self.words
        with self.autocast():
            layer = self.output.weight, self.output.bias
            generated: Tensor = WordProbability.apply(mixed, *layer, word * known)  # type: ignore[no-untyped-call]
        generated = known * generated
        copied = (attention * (source[:, None] == gold[..., None])).sum(-1)[live]
        losses = -(p_gen * generated + (1 - p_gen) * copied + SMALLEST_PROBABILITY).log()

        if coverage_weight:
            repeated = torch.minimum(attention, coverage_of(attention)).sum(-1)  # equation 12
            losses = losses + coverage_weight * repeated[live]
        return losses.new_zeros(live.shape).masked_scatter(live, losses).sum(1) / live.sum(1)

    @torch.no_grad()
    def step(self, memory: Memory, state: State, previous: Tensor) -> tuple[Tensor, State]:
        """The next word's probabilities [B, K, V + S], after the ids `previous` [B, K]."""
        embedded = self.embed(previous)  # [B, K, E]
        _, stepped = self.decoder(embedded.flatten(0, 1)[:, None], _for_lstm(state))
        hidden, cell = (part.view(state.hidden.shape) for part in stepped)
        keys, padding = memory.keys[:, None], memory.padding[:, None]  # shared by the hypotheses
        attention = attend(keys, self.query(hidden), state.coverage, self.v, self.w_c, padding)
        mixed, p_gen = self.read_out(embedded, hidden, attention @ memory.states)
        generated = self.output(mixed).softmax(-1).mul_(p_gen)
        probabilities = functional.pad(generated, (0, attention.shape[-1]))
        copied_ids = memory.source[:, None].expand_as(attention)
        probabilities.scatter_add_(-1, copied_ids, (1 - p_gen) * attention)
        return probabilities, State(hidden, cell, state.coverage + attention)


def _for_lstm(state: State) -> tuple[Tensor, Tensor]:
    return state.hidden.flatten(0, 1)[None], state.cell.flatten(0, 1)[None]  # [1, B·K, H]
