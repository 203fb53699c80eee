"""Self-critical sequence training (SCST): the loss, its samples and rewards, then the run.

    L_rl  = −(r(sample) − r(baseline)) · Σ_t log p(sample_t)
    L_mle = −Σ_t log p(reference_t)
    L     = γ · L_rl + (1 − γ) · L_mle

Both sums are divided by the number of reference tokens in the update. Dividing a sample by its
own length instead would favour short good samples and long bad ones.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import torch
from torch import Tensor

from sumsift.core.errors import InputError
from sumsift.networks.beginnings import beginnings
from sumsift.networks.network import DocumentIndex, Encoded, Network
from sumsift.networks.sampling import SampledSummary, kept_log_probabilities, sample_summaries
from sumsift.networks.subwords import Subwords
from sumsift.rewards.reward import MOST_IDS, Reward, Text
from sumsift.training.data import TrainingJob
from sumsift.training.fine_tuning import Trainable, likelihood_loss, log_probabilities, train
from sumsift.training.loop import Metrics, TrainingStats
from sumsift.training.pairs import Batch, TokenisedPair
from sumsift.training.settings import ScstSettings


@dataclass(frozen=True)
class SelfCriticalLoss:
    settings: ScstSettings
    reward: Reward
    subwords: Subwords
    most_tokens: int  # in a sample

    def __call__(self, network: Network, batch: Batch) -> tuple[Tensor, Metrics]:
        gamma, count = self.settings.gamma, self.settings.samples_per_document
        if gamma == 0:
            mle_loss, _ = likelihood_loss(network, batch)
            return mle_loss, {"mle_loss": mle_loss.item()}

        encoded = network.encode([pair.source for pair in batch.pairs])
        samples, baselines = self.rollouts(network, encoded, batch.pairs)
        sample_reward, baseline_reward = self.rewards(batch.pairs, samples, baselines)
        advantage = sample_reward - baseline_reward  # [documents, samples]

        weighted_sum, reference_sum = self._log_probability_sums(
            network, encoded, batch.pairs, samples, advantage
        )
        rl_loss = -weighted_sum / count / batch.update_tokens
        mle_loss = -reference_sum / batch.update_tokens
        loss = gamma * rl_loss + (1 - gamma) * mle_loss

        length = sum(len(self.subwords.without_special(s.tokens)) for own in samples for s in own)
        return loss, {
            "rl_loss": rl_loss.item(),
            "mle_loss": mle_loss.item(),
            "sample_reward": sample_reward.mean(dim=1).sum().item() / batch.update_pairs,
            "baseline_reward": baseline_reward.mean(dim=1).sum().item() / batch.update_pairs,
            "sample_tokens": length / count / batch.update_pairs,
        }

    def rollouts(
        self, network: Network, encoded: Encoded, pairs: Sequence[TokenisedPair]
    ) -> tuple[list[list[SampledSummary]], list[list[int]] | None]:
        """Each document's samples, and its baseline summary unless the samples are each other's."""
        settings, most = self.settings, self.most_tokens
        shape = (settings.samples_per_document, most)
        rows = [np.random.default_rng(pair.seed).random(shape, np.float32) for pair in pairs]
        uniforms = torch.from_numpy(np.stack(rows))
        if settings.baseline == "greedy":
            uniforms = torch.cat([uniforms, torch.zeros(len(pairs), 1, most)], dim=1)
        drawn = sample_summaries(network, encoded, uniforms, settings.top_k, settings.top_p)
        if settings.baseline == "greedy":
            return [own[:-1] for own in drawn], [own[-1].tokens for own in drawn]
        if settings.baseline == "beam":
            return drawn, network.beam_search(encoded, settings.baseline_beams, most)
        return drawn, None

    def rewards(
        self,
        pairs: Sequence[TokenisedPair],
        samples: list[list[SampledSummary]],
        baselines: list[list[int]] | None,
    ) -> tuple[Tensor, Tensor]:
        """Of each sample [documents, samples], and of what it is compared with."""
        summaries = [[sample.tokens for sample in own] for own in samples]
        if baselines is not None:
            summaries = [[*own, other] for own, other in zip(summaries, baselines, strict=True)]
        scores = [self._scores(pair, own) for pair, own in zip(pairs, summaries, strict=True)]
        rewards = torch.tensor(scores, dtype=torch.float64)
        if baselines is not None:
            return rewards[:, :-1], rewards[:, -1:]
        return rewards, (rewards.sum(dim=1, keepdim=True) - rewards) / (rewards.shape[1] - 1)

    def _scores(self, pair: TokenisedPair, summaries: Sequence[Sequence[int]]) -> list[float]:
        subwords, texts = self.subwords, [pair.document, pair.summary]
        starts = beginnings(subwords.split, texts, MOST_IDS)
        ids = [subwords.without_special(start.tokens) for start in starts]
        document, reference = map(Text, texts, ids)
        scores: list[float] = []
        for tokens in summaries:
            summary = Text(subwords.join(tokens), subwords.without_special(tokens))
            score = self.reward.score(summary, document, reference)
            if not (isinstance(score, Real) and math.isfinite(score)):
                raise InputError(
                    f"The reward '{self.reward.kind}' gave {score!r} for the summary "
                    f"{summary.text!r}. Make it return a finite float for every summary."
                )
            scores.append(float(score))
        return scores

    def _log_probability_sums(
        self,
        network: Network,
        encoded: Encoded,
        pairs: Sequence[TokenisedPair],
        samples: list[list[SampledSummary]],
        advantage: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Σ advantage · log p(sample) and Σ log p(reference), from one pass of the decoder."""
        device, slots_per_document = encoded.real.device, 1 + advantage.shape[1]
        references = [pair.labels for pair in pairs]
        places = advantage.nonzero().tolist()  # a sample without advantage has no gradient
        scored = [samples[document][n] for document, n in places]
        tokens = [sample.tokens for sample in scored]
        slots = [document * slots_per_document for document in range(len(pairs))]
        slots += [document * slots_per_document + 1 + n for document, n in places]

        index = DocumentIndex(torch.tensor(slots, device=device), slots_per_document)
        states = network.forced_states(encoded, references + tokens, index)
        boundary = sum(map(len, references))
        reference_sum = log_probabilities(network, states[:boundary], references).sum()
        if not scored:
            return torch.zeros_like(reference_sum), reference_sum

        if self.settings.renormalise:
            log_p = kept_log_probabilities(network, states[boundary:], scored)
        else:
            log_p = log_probabilities(network, states[boundary:], tokens)
        weights = advantage[advantage != 0].repeat_interleave(torch.tensor(list(map(len, tokens))))
        return (weights.to(log_p) * log_p).sum(), reference_sum


def self_critical(
    load: Callable[[TrainingJob], Trainable],
    settings: ScstSettings,
    reward: Reward,
    job: TrainingJob,
) -> TrainingStats:
    """Train the model in `job.start`, and write the last weights and `curve.json`."""
    start = load(job)
    most_tokens = start.max_tokens + 1  # the longest summary, and its end token
    loss = SelfCriticalLoss(settings, reward, start.subwords, most_tokens)
    # Without dropout, the network that scores a sample is the one that drew it. The last weights
    # are kept because the lowest validation loss belongs to the model that has learnt least.
    return train(start, loss, settings, job, dropout=False, keep_weights="last")
