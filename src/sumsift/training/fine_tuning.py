"""Fine-tuning a transformers model. Self-critical training is the same run with another loss."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size
from torch import Tensor
from torch.nn import functional

from sumsift.core.errors import InputError
from sumsift.networks.network import DocumentIndex, Network
from sumsift.networks.subwords import Subwords
from sumsift.training.batches import BatchSampler
from sumsift.training.checkpoint import discard_unless
from sumsift.training.data import Indices, TrainingJob, count_rows, sample_rows
from sumsift.training.distributed import DistributedContext, distributed_context
from sumsift.training.dropout import FastDropout
from sumsift.training.loop import Metrics, TrainingStats, fit
from sumsift.training.pairs import Batch, Tokenised, TokenisedPairs
from sumsift.training.settings import ENOUGH_TO_CHOOSE_WEIGHTS, Dropout, KeepWeights, UpdateSettings

Loss = Callable[[Network, Batch], tuple[Tensor, Metrics]]

_COOLING_SHARE = 1 / 3  # of the minutes

log = logging.getLogger(__name__)


class Trainable(ABC):
    """The model that a run starts from, with the lengths that it will work at."""

    subwords: Subwords
    max_tokens: int  # of a summary that it writes
    pads_documents = True  # in training, so that a batch is cheaper if they are of one length

    @abstractmethod
    def network(self, context: DistributedContext) -> Network:
        """The model on this process's device."""

    @abstractmethod
    def tokenise(self, documents: Sequence[str], summaries: Sequence[str]) -> Tokenised: ...

    @abstractmethod
    def save(self, out: Path) -> None: ...


def likelihood_loss(network: Network, batch: Batch) -> tuple[Tensor, Metrics]:
    encoded = network.encode([pair.source for pair in batch.pairs])
    references = [pair.labels for pair in batch.pairs]
    index = DocumentIndex(torch.arange(len(references), device=encoded.real.device), 1)
    states = network.forced_states(encoded, references, index)
    return -log_probabilities(network, states, references).sum() / batch.update_tokens, {}


def log_probabilities(
    network: Network, states: Tensor, summaries: Sequence[Sequence[int]]
) -> Tensor:
    """Of each token of each summary [all their tokens], given the state before it."""
    tokens = torch.tensor([token for summary in summaries for token in summary])
    logits = network.logits(states)
    return -functional.cross_entropy(logits, tokens.to(logits.device), reduction="none")


def train(
    start: Trainable,
    loss: Loss,
    settings: UpdateSettings,
    job: TrainingJob,
    *,
    dropout: Dropout,
    keep_weights: KeepWeights,
) -> TrainingStats:
    """One process's part of the run. The first writes the checkpoints and `out`."""
    data, seed, checkpoints = job.data, job.seed, job.checkpoints
    steps = settings.total_steps(data.epoch_pairs)
    sampler = BatchSampler(data.phases, steps, settings.update_pairs, seed)
    if settings.minutes and data.phases[1:]:
        raise InputError(
            "minutes could end the training before its last phase. Remove it, or move the earlier "
            "phases of train_on to first."
        )
    checkpoints.mkdir(parents=True, exist_ok=True)

    with distributed_context(job.device, settings.precision) as context:
        if context.rank == 0:
            discard_unless(checkpoints, context.precision)
        context.wait_for_all()
        network = start.network(context)
        model: torch.nn.Module = network.model
        optimiser = make_optimiser(model, settings)

        def tokenised(name: str, shards: Sequence[Path], rows: Indices) -> TokenisedPairs:
            file = checkpoints / f"{name}-{context.rank}.arrow"
            return TokenisedPairs(file, shards, rows, start.tokenise)

        pairs = tokenised("train", sampler.shards, sampler.seen)
        # A batch of short pairs gives each of their tokens more weight, and so teaches omission.
        lengths = pairs.source_tokens
        updates = sampler.batches(lengths if start.pads_documents else np.zeros_like(lengths))
        held_out = sample_rows(count_rows(data.validation), settings.validation_pairs)
        validation = tokenised("validation", data.validation, held_out)
        has_enough = len(held_out) >= ENOUGH_TO_CHOOSE_WEIGHTS
        keep_best = keep_weights == "best" or (keep_weights == "auto" and has_enough)

        clock, at_once = _Clock(settings.minutes, context), settings.batch_size
        on_a_cpu = context.device.type == "cpu"

        def gradients(step: int) -> Metrics:
            nonlocal at_once
            model.train(bool(dropout))
            rate = min(settings.rate_at(step, steps), settings.peak_rate * clock.cooling)
            optimiser.param_groups[0]["lr"] = rate
            while True:
                try:
                    parts = list(own_gradients(step))
                    break
                except RuntimeError as error:
                    if at_once == 1 or not should_reduce_batch_size(error):
                        raise
                at_once //= 2
                log.warning("Memory ran out. The same updates go on, %d pairs at a time.", at_once)
                optimiser.zero_grad()
                clear_device_cache(garbage_collection=True)
            context.sum_gradients(model)
            return context.sum_metrics(parts)

        def own_gradients(step: int) -> Iterator[Metrics]:
            own_seed = [seed, step, context.rank]
            torch.manual_seed(np.random.default_rng(own_seed).integers(2**62))
            masks = FastDropout(own_seed) if dropout == "fast" and on_a_cpu else nullcontext()
            for places in shares(settings.update_pairs):
                batch = pairs.batch(updates[step - 1], places, (seed, step))
                with masks:
                    value, metrics = loss(network, batch)
                context.backward(value)
                yield {"train_loss": value.item(), **metrics}

        def shares(rows: int) -> Iterator[Indices]:
            for share in context.shares(np.arange(rows), settings.batch_size):
                yield from np.split(share, range(at_once, len(share), at_once))

        def validation_loss(step: int) -> float | None:
            if not len(held_out) or (keep_weights == "last" and step < steps):
                return None
            by_length = np.argsort(validation.source_tokens, kind="stable")
            parts = (
                {"loss": likelihood_loss(network, validation.batch(by_length, places))[0].item()}
                for places in shares(len(held_out))
            )
            return context.sum_metrics(parts)["loss"]

        result = fit(
            model,
            optimiser,
            gradients,
            validation_loss,
            steps=steps,
            clip=settings.clip,
            checkpoints=checkpoints,
            keep_from=sampler.last_phase_from if keep_best else steps,
            saves=context.rank == 0,
            is_time_up=clock.is_time_up,
        )
        if context.rank == 0:
            start.save(job.out)
            result.write_curve(job.out)
    chosen = context.precision if settings.precision == "auto" else None
    stats = result.stats(sampler, pairs.truncated)
    return replace(stats, precision=chosen, steps_left_out=steps - stats.steps)


class _Clock:
    """Ends a run when its minutes are over. A run that is well in time is not changed by it."""

    def __init__(self, minutes: float | None, context: DistributedContext) -> None:
        self._minutes, self._context, self._started = minutes, context, time.monotonic()
        self.cooling = 1.0  # the most of the peak rate, so that no run ends at a high one

    def is_time_up(self) -> bool:
        if not self._minutes:
            return False
        own = (time.monotonic() - self._started) / (60 * self._minutes * self._context.size)
        used = self._context.sum_metrics([{"used": own}])["used"]  # so that all processes agree
        self.cooling = (1 - used) / _COOLING_SHARE
        return used >= 1


def make_optimiser(model: torch.nn.Module, settings: UpdateSettings) -> torch.optim.Optimizer:
    return torch.optim.AdamW(
        model.parameters(), settings.peak_rate, weight_decay=settings.weight_decay, fused=True
    )
