"""Fine-tuning an encoder-decoder. Self-critical training is the same run with another loss."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedModel

from sumsift.errors import InputError
from sumsift.models.seq2seq import folder
from sumsift.models.seq2seq.attention import DocumentIndex
from sumsift.models.seq2seq.embeddings import add_lost_characters
from sumsift.models.seq2seq.folder import TextConfig
from sumsift.models.seq2seq.generation import neutral_config, own_lengths
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.models.seq2seq.network import Network, fastest_network
from sumsift.models.seq2seq.pairs import Batch, TokenisedPairs
from sumsift.models.seq2seq.subwords import Subwords
from sumsift.training.batches import BatchSampler
from sumsift.training.checkpoint import discard_unless
from sumsift.training.data import Indices, TrainingJob, count_rows, sample_rows, summary_lengths
from sumsift.training.distributed import distributed_context
from sumsift.training.loop import CURVE, Metrics, TrainingStats, fit
from sumsift.training.settings import UpdateSettings

Loss = Callable[[Network, Batch], tuple[Tensor, Metrics]]

USUAL_SOURCE_TOKENS = 1024  # for a model that states no limit
LONG_T5_SOURCE_TOKENS = 4096  # as it was pretrained
FORCED_TOKENS = 2  # at most so many positions of the decoder hold no token of the summary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadedModel:
    """The model that a run starts from, with the lengths that it will work at."""

    model: PreTrainedModel
    subwords: Subwords
    text_config: TextConfig


def fine_tune(settings: Seq2Seq, job: TrainingJob) -> TrainingStats:
    """Write the kept model and `curve.json`, going on from the job's checkpoints if it can."""
    start = _load(settings, job)
    return train(start, likelihood_loss, settings, job, dropout=settings.dropout, keep_last=False)


def save_untrained(settings: Seq2Seq, job: TrainingJob) -> None:
    """The pretrained model as it is. The target gives lengths only if the model states none."""
    start = _load(settings, job)
    text_config = start.text_config
    if lengths := own_lengths(start.model.generation_config):
        text_config = replace(text_config, min_tokens=lengths[0], max_tokens=lengths[1])
    folder.save(job.out, start.model, start.subwords, text_config)
    (job.out / CURVE).write_bytes(b"[]")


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


def _load(settings: Seq2Seq, job: TrainingJob) -> LoadedModel:
    if job.start:
        model, subwords = folder.load(str(job.start))  # it has its language already
    else:
        model, subwords = folder.load(settings.pretrained, settings.language)
        if not settings.language and (code := getattr(subwords.tokeniser, "src_lang", None)):
            log.warning("The model takes every text for %s. Set its `language`.", code)
    if job.data.phases:
        subwords = add_lost_characters(model, subwords, job.data.target)
    limits = settings.source_tokens, settings.summary_tokens
    return with_lengths(model, subwords, job.data.target, settings.prefix, *limits)


def with_lengths(
    model: PreTrainedModel,
    subwords: Subwords,
    target: Sequence[Path],
    prefix: str,
    source_tokens: int | None,
    summary_tokens: int | None,
) -> LoadedModel:
    """A length that is None follows the model, or the target's summaries."""
    reads, writes = folder.positions(model, "encoder"), folder.positions(model, "decoder")
    if reads and (source_tokens or 0) > reads:
        raise InputError(
            f"source_tokens is {source_tokens}, and '{model.name_or_path}' reads at most {reads}. "
            "Lower it, or leave it out."
        )
    architecture = model.config.model_type
    usual = LONG_T5_SOURCE_TOKENS if architecture == "longt5" else USUAL_SOURCE_TOKENS
    source_tokens = source_tokens or min(reads or usual, subwords.tokeniser.model_max_length)
    lengths = summary_lengths(target, subwords.split, summary_tokens)
    limit = min(lengths.limit, writes - FORCED_TOKENS) if writes else lengths.limit
    fewest, most = min(lengths.min_tokens, limit), min(lengths.max_tokens, limit)
    if is_led := architecture == "led":
        folder.attend_globally(model)
    text_config = TextConfig(prefix, source_tokens, limit, fewest, most, global_attention=is_led)
    return LoadedModel(model, subwords, text_config)


def train(
    start: LoadedModel,
    loss: Loss,
    settings: UpdateSettings,
    job: TrainingJob,
    *,
    dropout: bool,
    keep_last: bool,
) -> TrainingStats:
    """One process's part of the run. The first writes the checkpoints and `out`."""
    data, seed, checkpoints = job.data, job.seed, job.checkpoints
    steps = settings.total_steps(data.epoch_pairs)
    sampler = BatchSampler(data.phases, steps, settings.update_pairs, seed)
    checkpoints.mkdir(parents=True, exist_ok=True)
    start.model.generation_config = neutral_config(start.model, start.subwords)

    with distributed_context(job.device, settings.precision) as context:
        if context.rank == 0:
            discard_unless(checkpoints, context.precision)
        context.wait_for_all()
        model: torch.nn.Module = start.model
        network = fastest_network(model.to(context.device), context.autocast)
        optimiser = make_optimiser(model, settings)

        def tokenised(name: str, shards: Sequence[Path], rows: Indices) -> TokenisedPairs:
            file = checkpoints / f"{name}-{context.rank}.arrow"
            return TokenisedPairs(file, shards, rows, start.subwords, start.text_config)

        pairs = tokenised("train", sampler.shards, sampler.seen)
        updates = sampler.batches(pairs.source_tokens)
        held_out = sample_rows(count_rows(data.validation), settings.validation_pairs)
        validation = tokenised("validation", data.validation, held_out)

        def gradients(step: int) -> Metrics:
            model.train(dropout)
            torch.manual_seed(np.random.default_rng([seed, step, context.rank]).integers(2**62))
            optimiser.param_groups[0]["lr"] = settings.rate_at(step, steps)
            parts = []
            for places in context.shares(np.arange(settings.update_pairs), settings.batch_size):
                value, metrics = loss(network, pairs.batch(updates[step - 1], places, (seed, step)))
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
            folder.save(job.out, start.model, start.subwords, start.text_config)
            result.write_curve(job.out)
    chosen = context.precision if settings.precision == "auto" else None
    return replace(result.stats(sampler, pairs.truncated), precision=chosen)


def make_optimiser(model: torch.nn.Module, settings: UpdateSettings) -> torch.optim.Optimizer:
    return torch.optim.AdamW(
        model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
