"""The loss and its gradients, against slower ways to the same numbers."""

import pytest
import torch

from sumsift.models.pointer_generator.attention import attend_in_turn, attend_to_all
from sumsift.models.pointer_generator.network import PointerNetwork, WordProbability
from sumsift.models.pointer_generator.vocabulary import (
    PAD,
    START,
    STOP,
    UNKNOWN,
    Vocabulary,
    training_batch,
)

VOCABULARY = Vocabulary(["a", "b", "c", "d"])
PAIRS = [
    ("a x b", "x b nowhere c a"),
    ("c y z y d a b", "y z d"),
    ("", "a b"),
    ("d d", ""),
]
with_and_without_coverage = pytest.mark.parametrize("coverage_weight", [None, 0.0, 0.7])


def batch(pairs, limit=10):
    tokens = [(document.split(), summary.split()) for document, summary in pairs]
    return training_batch(tokens, VOCABULARY, limit, "cpu")


def random_network(coverage_weight):
    network = PointerNetwork(len(VOCABULARY), embedding=5, hidden=6)
    if coverage_weight is not None:
        torch.nn.init.normal_(network.w_c, generator=torch.Generator().manual_seed(0))
    return network


@pytest.mark.parametrize("scale", [1, 20])  # the larger saturates tanh
@pytest.mark.parametrize("summary_lengths", [[4, 3, 1], [1, 4, 2], [1, 1, 1]])
def test_fused_attention_and_its_gradients_equal_autograd(scale, summary_lengths):
    generator = torch.Generator().manual_seed(0)
    keys, queries, v, w_c, upstream = (
        torch.randn(shape, generator=generator)
        for shape in [(3, 40, 6), (3, max(summary_lengths), 6), (6,), (6,), (3, 1, 40)]
    )
    weights = [tensor.requires_grad_() for tensor in (scale * keys, queries, v, w_c)]
    padding = torch.zeros(3, 40)
    padding[1, 3:] = -torch.inf
    live = torch.arange(max(summary_lengths)) < torch.tensor(summary_lengths)[:, None]

    fused, plain = attend_to_all(*weights, padding, live), attend_in_turn(*weights, padding)

    torch.testing.assert_close(fused[live], plain[live])
    ours, expected = (
        torch.autograd.grad((attention * upstream)[live].sum(), weights)
        for attention in (fused, plain)
    )
    torch.testing.assert_close(ours, expected, atol=1e-5, rtol=1e-3)


@with_and_without_coverage
@pytest.mark.parametrize("pair", PAIRS)
def test_loss_equals_that_of_decoding_step_by_step(pair, coverage_weight):
    network = random_network(coverage_weight)
    source, gold = batch([pair])
    memory, state = network.encode(source)
    previous, losses = START, []
    for word in gold[0].tolist():
        before = state.coverage
        probabilities, state = network.step(memory, state, torch.tensor([[previous]]))
        assert probabilities.sum().item() == pytest.approx(1, 1e-5)
        repeated = torch.minimum(state.coverage - before, before).sum()
        losses.append(-probabilities[0, 0, word].log() + (coverage_weight or 0) * repeated)
        previous = word
    expected = torch.stack(losses).mean().item()
    assert network.loss(source, gold, coverage_weight).item() == pytest.approx(expected, 1e-5)


@with_and_without_coverage
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 1, 0, 2]])
def test_padding_changes_no_loss(order, coverage_weight):
    network = random_network(coverage_weight)
    source, gold = batch(PAIRS)
    together = network.loss(source[order], gold[order], coverage_weight)
    alone = torch.cat([network.loss(*batch([PAIRS[row]]), coverage_weight) for row in order])
    torch.testing.assert_close(together, alone)


def test_a_summary_word_is_known_or_copied_or_unknown():
    source, gold = batch([("a x y x", "y a nowhere")])
    a, x, y = len(VOCABULARY) - 4, len(VOCABULARY), len(VOCABULARY) + 1
    assert source.tolist() == [[a, x, y, x]]
    assert gold.tolist() == [[y, a, UNKNOWN, STOP]]


def test_a_summary_that_was_cut_does_not_teach_stopping():
    _, gold = batch([("a", "a b c"), ("a", "a b")], limit=2)
    assert gold[:, -1].tolist() == [PAD, STOP]


def test_the_seed_alone_sets_the_first_weights():
    first, again, other = (PointerNetwork(8, 5, 6, seed).state_dict() for seed in (1, 1, 2))
    torch.testing.assert_close(first, again, rtol=0, atol=0)
    assert not torch.equal(first["v"], other["v"])


def test_a_words_probability_and_its_gradients_equal_autograd():
    torch.manual_seed(0)
    layer = [torch.randn(*shape, requires_grad=True) for shape in [(5, 3), (7, 3), (7,)]]
    words, upstream = torch.tensor([0, 6, 6, 2, 0]), torch.randn(5)

    own = WordProbability.apply(*layer, words)
    plain = torch.nn.functional.linear(*layer).softmax(-1)[range(5), words]

    torch.testing.assert_close(own, plain)
    torch.testing.assert_close(*(torch.autograd.grad(it @ upstream, layer) for it in (own, plain)))
