"""The run that fine-tuning and self-critical training share. They differ only in the loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from sumsift.errors import InputError
from sumsift.models.seq2seq import folder
from sumsift.models.seq2seq.folder import Profile
from sumsift.models.seq2seq.generation import neutral_config
from sumsift.models.seq2seq.network import Network, fastest_network
from sumsift.models.seq2seq.settings import UpdateSettings
from sumsift.models.seq2seq.subwords import Subwords
from sumsift.training.data import Outcome, TrainingData
from sumsift.training.lengths import summary_lengths
from sumsift.training.likelihood import likelihood_loss
from sumsift.training.loop import Metrics, fit
from sumsift.training.order import Indices, sample
from sumsift.training.pairs import Batch, Pairs
from sumsift.training.plan import Plan
from sumsift.training.rows import count_rows
from sumsift.training.team import joined

Loss = Callable[[Network, Batch], tuple[Tensor, Metrics]]

USUAL_SOURCE_TOKENS = 1024  # for a model that states no limit
FORCED_TOKENS = 2  # at most so many positions of the decoder hold no token of the summary


@dataclass(frozen=True)
class Start:
    """The model that a run starts from, with the lengths that it will work at."""

    model: PreTrainedModel
    subwords: Subwords
    profile: Profile


def load_start(
    name_or_folder: str,
    target: Sequence[Path],
    prefix: str,
    source_tokens: int | None,
    summary_tokens: int | None,
) -> Start:
    model, subwords = folder.load(name_or_folder)
    positions = folder.positions(model)
    if positions and (source_tokens or 0) > positions:
        raise InputError(
            f"source_tokens is {source_tokens}, and '{name_or_folder}' reads at most {positions}. "
            "Lower it, or leave it out."
        )
    own_limit = min(positions or USUAL_SOURCE_TOKENS, subwords.tokeniser.model_max_length)
    lengths = summary_lengths(target, subwords.split, summary_tokens)
    limit = min(lengths.limit, positions - FORCED_TOKENS) if positions else lengths.limit
    fewest, most = min(lengths.min_tokens, limit), min(lengths.max_tokens, limit)
    return Start(model, subwords, Profile(prefix, source_tokens or own_limit, limit, fewest, most))


def train(
    start: Start,
    loss: Loss,
    settings: UpdateSettings,
    data: TrainingData,
    *,
    dropout: bool,
    keep_last: bool,
    seed: int,
    out: Path,
    checkpoints: Path,
    device: str,
) -> Outcome:
    """One process's part of the run. The first writes the checkpoints and `out`."""
    steps = settings.total_steps(count_rows(data.target))
    plan = Plan(data.phases, steps, settings.update_pairs, seed)
    checkpoints.mkdir(parents=True, exist_ok=True)
    start.model.generation_config = neutral_config(start.model, start.subwords)

    with joined(device, settings.precision) as team:
        model: torch.nn.Module = start.model
        network = fastest_network(model.to(team.device), team.autocast)
        optimiser = make_optimiser(model, settings)

        def tokenised(name: str, shards: Sequence[Path], rows: Indices) -> Pairs:
            file = checkpoints / f"{name}-{team.rank}.arrow"
            return Pairs(file, shards, rows, start.subwords, start.profile)

        pairs = tokenised("train", plan.shards, plan.seen)
        updates = plan.batches(pairs.source_tokens)
        held_out = sample(count_rows(data.validation), settings.validation_pairs)
        validation = tokenised("validation", data.validation, held_out)

        def gradients(step: int) -> Metrics:
            model.train(dropout)
            torch.manual_seed(np.random.default_rng([seed, step, team.rank]).integers(2**62))
            optimiser.param_groups[0]["lr"] = settings.rate_at(step, steps)
            parts = []
            for places in team.shares(np.arange(settings.update_pairs), settings.batch_size):
                value, figures = loss(network, pairs.batch(updates[step - 1], places, (seed, step)))
                team.backward(value)
                parts.append({"train_loss": value.item(), **figures})
            team.sum_gradients(model)
            return team.sum_figures(parts)

        def validation_loss(step: int) -> float | None:
            if not len(held_out) or (keep_last and step < steps):
                return None
            by_length = np.argsort(validation.source_tokens, kind="stable")
            parts = (
                {"loss": likelihood_loss(network, validation.batch(by_length, places))[0].item()}
                for places in team.shares(np.arange(len(held_out)), settings.batch_size)
            )
            return team.sum_figures(parts)["loss"]

        result = fit(
            model,
            optimiser,
            gradients,
            validation_loss,
            steps=steps,
            clip=settings.clip,
            checkpoints=checkpoints,
            keep_from=steps if keep_last else plan.last_phase_from,
            saves=team.rank == 0,
        )
        if team.rank == 0:
            folder.save(out, start.model, start.subwords, start.profile)
            result.write_curve(out)
    return result.outcome(plan, pairs.truncated)


def make_optimiser(model: torch.nn.Module, settings: UpdateSettings) -> torch.optim.Optimizer:
    return torch.optim.AdamW(
        model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
