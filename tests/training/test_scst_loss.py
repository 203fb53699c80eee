from collections import Counter

import pytest
import torch
from tiny_seq2seq import ARCHITECTURES, WORDS, make_pairs, make_tiny
from transformers import TopKLogitsWarper, TopPLogitsWarper

from sumsift.core.errors import InputError
from sumsift.models.generation import neutral_config
from sumsift.models.seq2seq.folder import load
from sumsift.models.seq2seq.network import Seq2SeqNetwork, fastest_network
from sumsift.networks.sampling import sample_summaries
from sumsift.rewards.coverage import CoverageReward
from sumsift.rewards.reward import Reward
from sumsift.text.ngrams import coverage
from sumsift.training.pairs import Batch, TokenisedPair
from sumsift.training.scst import SelfCriticalLoss
from sumsift.training.settings import ScstSettings

MOST, SOURCE = 8, 12


class Case:
    """A tiny model as training holds it, and a second copy that only transformers has touched."""

    def __init__(self, folder, make_network=fastest_network):
        (model, self.subwords), (self.plain, _) = load(str(folder)), load(str(folder))
        for each in (model, self.plain):
            each.generation_config = neutral_config(each, self.subwords)
            with torch.no_grad():  # so that samples end at many lengths
                embedding = each.get_output_embeddings().weight
                embedding[each.generation_config.eos_token_id] += embedding[-8:].sum(dim=0) / 2
                getattr(each, "final_logits_bias", torch.zeros(1, 3))[0, 2] = 2
        self.network = make_network(model)
        self.pairs = [self.pair(*texts, seed) for seed, texts in enumerate(make_pairs(6))]
        self.tokens = sum(len(pair.labels) for pair in self.pairs)

    def pair(self, document, summary, seed):
        [source], _ = self.subwords.sources([document], "", SOURCE)
        labels = [*self.subwords.split([summary])[0], self.network.end]
        return TokenisedPair(document, summary, source, labels, (seed,))

    def loss(self, reward=None, **settings):
        return SelfCriticalLoss(
            ScstSettings(**{"baseline": "greedy"} | settings),
            reward or CoverageReward(n=1),
            self.subwords,
            MOST,
        )

    def batch(self, pairs):
        return Batch(pairs, len(self.pairs), self.tokens)

    def encoded(self):
        return self.network.encode([pair.source for pair in self.pairs])

    def next_logits(self, pair, written):
        prefix = torch.tensor([self.network.opening + written])
        return self.plain(torch.tensor([pair.source]), decoder_input_ids=prefix).logits[:, -1]

    def generated(self, pair, beams):
        forced = len(self.network.opening)
        source = torch.tensor([pair.source])
        written = self.plain.generate(source, num_beams=beams, max_new_tokens=MOST + forced - 1)
        return written[0, forced:].tolist()


def truncated(logits, top_k=50, top_p=0.8):
    return TopPLogitsWarper(top_p)(None, TopKLogitsWarper(top_k)(None, logits))


@pytest.fixture(scope="module", params=ARCHITECTURES)
def tiny(request, tmp_path_factory):
    return make_tiny(tmp_path_factory.mktemp("tiny"), request.param, [WORDS])


@pytest.mark.parametrize(
    ("baseline", "samples", "renormalise", "make_network"),
    [
        ("greedy", 1, True, fastest_network),
        ("beam", 2, False, fastest_network),
        ("leave_one_out", 3, True, fastest_network),
        ("greedy", 2, True, Seq2SeqNetwork),
    ],
)
@pytest.mark.slow
def test_the_gradient_equals_one_worked_out_by_hand(
    tiny, baseline, samples, renormalise, make_network
):
    case, gamma = Case(tiny, make_network), 0.7
    loss = case.loss(gamma=gamma, baseline=baseline, samples=samples, renormalise=renormalise)
    loss(case.network, case.batch(case.pairs))[0].backward()

    def push(pair, tokens, weight, cut):
        """The derivative of −log p(token) by the logits is p, less 1 at the token."""
        for place, token in enumerate(tokens):
            logits = case.next_logits(pair, tokens[:place])
            slope = (truncated(logits) if cut else logits).detach().softmax(dim=1)
            slope[0, token] -= 1
            logits.backward(weight * slope / case.tokens)

    def reward(pair, tokens):
        [document] = case.subwords.split([pair.document])
        return coverage(case.subwords.without_special(tokens), document, 1)

    advantages = []
    drawn, _ = loss.rollouts(case.network, case.encoded(), case.pairs)
    for pair, own in zip(case.pairs, drawn, strict=True):
        push(pair, pair.labels, 1 - gamma, cut=False)
        for sample in own:
            rivals = [other.tokens for other in own if other is not sample]
            if baseline != "leave_one_out":
                rivals = [case.generated(pair, beams=4 if baseline == "beam" else 1)]
            rival = sum(reward(pair, tokens) for tokens in rivals) / len(rivals)
            advantages.append(reward(pair, sample.tokens) - rival)
            push(pair, sample.tokens, gamma * advantages[-1] / samples, cut=renormalise)

    assert any(advantages)
    ours = {name: weight.grad for name, weight in case.network.model.named_parameters()}
    by_hand = {name: weight.grad for name, weight in case.plain.named_parameters()}
    torch.testing.assert_close(ours, by_hand, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("baseline", ["greedy", "beam", "leave_one_out"])
def test_padding_changes_no_reward_or_loss(tiny, baseline):
    case = Case(tiny)
    loss = case.loss(baseline=baseline, samples=4)
    drawn, _ = loss.rollouts(case.network, case.encoded(), case.pairs)
    assert len({len(sample.tokens) for own in drawn for sample in own}) > 1
    assert len({len(pair.source) for pair in case.pairs}) > 1

    together = loss(case.network, case.batch(case.pairs))[1]
    alone = [loss(case.network, case.batch([pair]))[1] for pair in case.pairs]
    summed = {name: sum(metrics[name] for metrics in alone) for name in together}
    assert summed == pytest.approx(together, abs=1e-5)


def test_tokens_are_drawn_as_top_k_and_top_p_define(tiny):
    case = Case(tiny)
    uniforms = ((torch.arange(1000) + 0.5) / 1000).view(1, -1, 1)
    [samples] = sample_summaries(
        case.network, case.network.encode([case.pairs[0].source]), uniforms, 10, 0.8
    )
    counts = Counter(sample.tokens[0] for sample in samples)
    expected = truncated(case.next_logits(case.pairs[0], []), top_k=10).softmax(dim=1)[0].tolist()
    assert 1 < len(counts) < 10
    assert [counts[token] / 1000 for token in range(len(expected))] == pytest.approx(
        expected, abs=0.002
    )


def test_a_reward_sees_the_whole_document_and_no_special_token(tiny):
    seen = []

    class Spy(Reward):
        def score(self, summary, document, reference):
            seen.append((summary, document, reference))
            return 0

    case = Case(tiny)
    pair = case.pair(WORDS, "ant bee", 0)
    value, metrics = case.loss(Spy(), samples=20)(case.network, case.batch([pair]))
    special = set(case.subwords.tokeniser.all_special_ids)
    assert len(seen) == 21
    for summary, document, reference in seen:
        assert (document.text, len(document.ids), reference.text) == (WORDS, 20, "ant bee")
        assert not special & {*summary.ids, *document.ids, *reference.ids}
    assert (metrics["rl_loss"], value.item()) == (0, metrics["mle_loss"] / 2)


@pytest.mark.parametrize("result", [float("nan"), None])
def test_a_reward_that_is_no_finite_number_is_named(tiny, result):
    class Broken(Reward):
        def score(self, summary, document, reference):
            return result

    case = Case(tiny)
    with pytest.raises(InputError, match=rf"Broken' gave {result}"):
        case.loss(Broken())(case.network, case.batch(case.pairs))
