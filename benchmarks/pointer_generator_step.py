"""A Pointer-Generator training step against a plain step-by-step version with the same loss.

Both use the same weights, batch, gradient clipping and fused Adagrad. The plain version follows
the paper's equations one summary position at a time. It is no straw man: it projects the
encoder's states once, and it gathers the gold word without building the extended distribution.

PyTorch's tanh is slow on some CPUs. The last column has the plain version take it from a sigmoid.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sumsift.models.pointer_generator.network import SMALLEST_PROBABILITY, PointerNetwork
from sumsift.models.pointer_generator.vocabulary import FIRST_WORD, PAD, START

BATCH_SIZE = 16
UNKNOWN_WORDS = 20  # ids past the vocabulary


@dataclass(frozen=True)
class Size:
    words: int
    embedding: int
    hidden: int
    source_tokens: int
    summary_tokens: tuple[int, int]  # the shortest and longest in the batch


SIZES = {
    "small": Size(5_000, 32, 32, 150, (25, 70)),
    "paper": Size(50_000, 128, 256, 400, (25, 70)),
}


class Plain(nn.Module):
    """The same weights, in a packed bidirectional LSTM and an LSTM cell."""

    def __init__(self, network: PointerNetwork, *, by_sigmoid: bool) -> None:
        super().__init__()
        self.by_sigmoid = by_sigmoid
        self.network = network
        sizes = network.decoder.input_size, network.decoder.hidden_size
        self.encoder = nn.LSTM(*sizes, batch_first=True, bidirectional=True)
        self.cell = nn.LSTMCell(*sizes)
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
            layer = f"{name}_l0"
            setattr(self.encoder, layer, getattr(network.left_to_right, layer))
            setattr(self.encoder, f"{layer}_reverse", getattr(network.right_to_left, layer))
            setattr(self.cell, name, getattr(network.decoder, layer))

    def loss(self, source: Tensor, gold: Tensor, coverage_weight: float | None) -> Tensor:
        net, is_word, live = self.network, source != PAD, gold != PAD
        packed = pack_padded_sequence(
            net.embed(source), is_word.sum(1), batch_first=True, enforce_sorted=False
        )
        packed, (final, _) = self.encoder(packed)
        states = pad_packed_sequence(packed, batch_first=True)[0].contiguous()
        final = torch.cat([final[0], final[1]], -1)
        hidden, cell = net.first_hidden(final).relu(), net.first_cell(final).relu()
        # softmax(v · tanh(x)) is softmax(2v · sigmoid(2x)).
        scale, squash = (2, torch.sigmoid) if self.by_sigmoid else (1, torch.tanh)
        keys, v, w_c = scale * net.key(states), scale * net.v, scale * net.w_c
        coverage = torch.zeros(source.shape)
        inputs = net.embed(nn.functional.pad(gold[:, :-1], (1, 0), value=START))
        losses = []
        for embedded, word in zip(inputs.unbind(1), gold.unbind(1), strict=True):
            hidden, cell = self.cell(embedded, (hidden, cell))
            summed = keys + scale * net.query(hidden)[:, None]
            if coverage_weight is not None:
                summed = summed + coverage[..., None] * w_c
            attention = (squash(summed) @ v).masked_fill(~is_word, -torch.inf).softmax(-1)
            context = (attention[:, None] @ states).squeeze(1)
            mixed, p_gen = net.read_out(embedded, hidden, context)
            logits = net.output(mixed)
            known, p_gen = word < net.words, p_gen.squeeze(1)
            generated = logits.softmax(-1).gather(1, (word * known)[:, None]).squeeze(1) * known
            copied = (attention * (source == word[:, None])).sum(1)
            loss = -(p_gen * generated + (1 - p_gen) * copied + SMALLEST_PROBABILITY).log()
            if coverage_weight is not None:
                loss = loss + coverage_weight * torch.minimum(attention, coverage).sum(1)
                coverage = coverage + attention
            losses.append(loss)
        return (torch.stack(losses, 1) * live).sum(1) / live.sum(1)


def random_batch(size: Size) -> tuple[Tensor, Tensor]:
    """Like a bucketed batch of news: documents at the limit, and summaries of many lengths."""
    source = torch.randint(FIRST_WORD, size.words, (BATCH_SIZE, size.source_tokens))
    source[:, :UNKNOWN_WORDS] = size.words + torch.arange(UNKNOWN_WORDS)
    shortest, longest = size.summary_tokens
    gold = source.gather(1, torch.randint(size.source_tokens, (BATCH_SIZE, longest)))
    lengths = torch.linspace(longest, shortest, BATCH_SIZE).round()
    return source, gold.masked_fill(torch.arange(longest) >= lengths[:, None], PAD)


def assert_equal(network: PointerNetwork, versions: Sequence[Callable[[], Tensor]]) -> None:
    """Each row's loss, and the gradient of every weight."""
    weights = list(network.parameters())
    first, *others = (
        (losses, torch.autograd.grad(losses.mean(), weights, materialize_grads=True))
        for losses in (version() for version in versions)
    )
    for other in others:
        torch.testing.assert_close(first, other, rtol=1e-4, atol=1e-5)


def compare(size: Size, coverage_weight: float | None, repeats: int) -> list[float]:
    """The median CPU seconds of our step, the plain one, and the plain one by sigmoid."""
    torch.manual_seed(0)
    network = PointerNetwork(size.words, size.embedding, size.hidden)
    nn.init.normal_(network.w_c, std=0.1)
    batch = random_batch(size)
    losses = [network.loss, *(Plain(network, by_sigmoid=flag).loss for flag in (False, True))]
    versions = [partial(loss, *batch, coverage_weight) for loss in losses]
    assert_equal(network, versions)  # and warms them up
    optimiser = torch.optim.Adagrad(
        network.parameters(), 0.15, initial_accumulator_value=0.1, fused=True
    )

    def seconds(loss: Callable[[], Tensor]) -> float:
        start = time.process_time()
        optimiser.zero_grad()
        loss().mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        return time.process_time() - start

    # In turns, so that a change in the machine's load falls on all.
    times = [[seconds(version) for version in versions] for _ in range(repeats)]
    return [median(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, help="only this one")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    torch.set_num_threads(1)
    print("size   coverage  ours (s)  plain (s)  ratio  ratio, plain by sigmoid")
    for name in [options.size] if options.size else SIZES:
        for coverage, weight in (("off", None), ("on", 1.0)):
            ours, plain, by_sigmoid = compare(SIZES[name], weight, options.repeats)
            row = f"{name:6} {coverage:8} {ours:9.3f} {plain:10.3f} {plain / ours:6.1f}"
            print(f"{row} {by_sigmoid / ours:23.1f}", flush=True)


if __name__ == "__main__":
    main()
