"""Fine-tuning a transformers model. Self-critical training is the same run with another loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sumsift.models.network import DocumentIndex, Network
from sumsift.models.subwords import Subwords
from sumsift.training.batches import BatchSampler
from sumsift.training.checkpoint import discard_unless
from sumsift.training.data import Indices, TrainingJob, count_rows, sample_rows
from sumsift.training.distributed import DistributedContext, distributed_context
from sumsift.training.dropout import FastDropout
from sumsift.training.loop import Metrics, TrainingStats, fit
from sumsift.training.pairs import Batch, Tokenised, TokenisedPairs
from sumsift.training.settings import Dropout, UpdateSettings

Loss = Callable[[Network, Batch], tuple[Tensor, Metrics]]


class Trainable(ABC):
    """The model that a run starts from, with the lengths that it will work at."""

    subwords: Subwords
    max_tokens: int  # of a summary that it writes
    source_room: int | None  # the most tokens that it could read beside one; None is any number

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
    keep_last: bool,
) -> TrainingStats:
    """One process's part of the run. The first writes the checkpoints and `out`."""
    data, seed, checkpoints = job.data, job.seed, job.checkpoints
    steps = settings.total_steps(data.epoch_pairs)
    sampler = BatchSampler(data.phases, steps, settings.update_pairs, seed)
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
        updates = sampler.batches(pairs.source_tokens)
        held_out = sample_rows(count_rows(data.validation), settings.validation_pairs)
        validation = tokenised("validation", data.validation, held_out)

        def gradients(step: int) -> Metrics:
            model.train(bool(dropout))
            own_seed = [seed, step, context.rank]
            torch.manual_seed(np.random.default_rng(own_seed).integers(2**62))
            masks = FastDropout(own_seed) if dropout == "fast" else nullcontext()
            optimiser.param_groups[0]["lr"] = settings.rate_at(step, steps)
            parts = []
            for places in context.shares(np.arange(settings.update_pairs), settings.batch_size):
                batch = pairs.batch(updates[step - 1], places, (seed, step))
                with masks:
                    value, metrics = loss(network, batch)
                context.backward(value)
                parts.append({"train_loss": value.item(), **metrics})
            context.sum_gradients(model)
            return context.sum_metrics(parts)

        def validation_loss(step: int) -> float | None:
            if not len(held_out) or (keep_last and step < steps):
                return None
            by_length = np.argsort(validation.source_tokens, kind="stable")
            parts = (
                {"loss": likelihood_loss(network, validation.batch(by_length, places))[0].item()}
                for places in context.shares(np.arange(len(held_out)), settings.batch_size)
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
            keep_from=steps if keep_last else sampler.last_phase_from,
            saves=context.rank == 0,
        )
        if context.rank == 0:
            start.save(job.out)
            result.write_curve(job.out)
    chosen = context.precision if settings.precision == "auto" else None
    return replace(result.stats(sampler, pairs.truncated), precision=chosen)


def make_optimiser(model: torch.nn.Module, settings: UpdateSettings) -> torch.optim.Optimizer:
    return torch.optim.AdamW(
        model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
