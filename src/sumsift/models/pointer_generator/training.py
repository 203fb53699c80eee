"""Training a Pointer-Generator, from Parquet shards to a saved model."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from sumsift.models.pointer_generator.network import PointerNetwork
from sumsift.models.pointer_generator.settings import (
    DEFAULT_LEARNING_RATES,
    PointerGeneratorSettings,
)
from sumsift.models.pointer_generator.summariser import Config, PointerGeneratorSummariser
from sumsift.models.pointer_generator.vocabulary import Tokeniser, Vocabulary, training_batch
from sumsift.networks.beginnings import beginnings
from sumsift.networks.device import autocast
from sumsift.training.batches import BatchSampler
from sumsift.training.data import (
    Indices,
    MappedRows,
    TrainingJob,
    count_rows,
    read_rows,
    sample_rows,
    summary_lengths,
)
from sumsift.training.loop import Metrics, TrainingStats, fit

_TOKENISED = pa.schema(
    {
        "document": pa.list_(pa.string()),
        "summary": pa.list_(pa.string()),
        "document_tokens": pa.int64(),  # before truncation
    }
)


def train(
    settings: PointerGeneratorSettings, job: TrainingJob, tokeniser: Tokeniser
) -> TrainingStats:
    """Write the kept model and `curve.json`, going on from the job's checkpoints if it can."""
    data, checkpoints, device = job.data, job.checkpoints, job.device
    lengths = summary_lengths(data.target, tokeniser.split, settings.summary_tokens)
    steps = settings.total_steps(data.epoch_pairs)
    sampler = BatchSampler(data.phases, steps, settings.batch_size, job.seed)
    plain_steps = steps - math.ceil(settings.coverage_share * steps)
    checkpoints.mkdir(parents=True, exist_ok=True)

    def tokenised(shards: Sequence[Path], rows: Indices, name: str) -> MappedRows:
        chunks = _tokenise(shards, rows, tokeniser, settings, lengths.max_tokens)
        return MappedRows(checkpoints / f"{name}.arrow", _TOKENISED, chunks)

    pairs = tokenised(sampler.shards, sampler.seen, "train")
    document_tokens = pairs.numbers("document_tokens")
    batches = sampler.batches(document_tokens.clip(max=settings.source_tokens))

    held_out = sample_rows(count_rows(data.validation), settings.validation_pairs)
    validation = tokenised(data.validation, held_out, "validation")

    vocabulary, network = _initial(settings, job, tokeniser, _word_counts(pairs))
    network.to(device)
    network.autocast = autocast(torch.device(device), settings.precision)

    def losses(table: MappedRows, rows: Indices, step: int) -> Tensor:
        tokens = [(row["document"], row["summary"]) for row in table.take(rows)]
        source, gold = training_batch(tokens, vocabulary, lengths.max_tokens, device)
        return network.loss(source, gold, settings.coverage_weight if step > plain_steps else None)

    def validation_loss(step: int) -> float | None:
        if not len(validation):
            return None
        by_length = np.argsort(validation.numbers("document_tokens"), kind="stable")
        parts = np.array_split(by_length, math.ceil(len(validation) / settings.batch_size))
        return torch.cat([losses(validation, rows, step) for rows in parts]).mean().item()

    def gradients(step: int) -> Metrics:
        loss = losses(pairs, batches[step - 1], step).mean()
        loss.backward()
        return {"train_loss": loss.item()}

    result = fit(
        network,
        make_optimiser(network, settings),
        gradients,
        validation_loss,
        steps=steps,
        clip=settings.clip,
        checkpoints=checkpoints,
        keep_from=sampler.last_phase_from,
        rewind_after=plain_steps,  # so that coverage does not start from an overfitted model
    )

    config = Config(
        embedding=settings.embedding,
        hidden=settings.hidden,
        source_tokens=settings.source_tokens,
        prefix=settings.prefix,
        min_tokens=lengths.min_tokens,
        max_tokens=lengths.max_tokens,
    )
    PointerGeneratorSummariser(network, vocabulary, config, tokeniser, device).save(job.out)
    result.write_curve(job.out)
    return result.stats(sampler, truncated=int((document_tokens > settings.source_tokens).sum()))


def _initial(
    settings: PointerGeneratorSettings, job: TrainingJob, tokeniser: Tokeniser, counts: Counter[str]
) -> tuple[Vocabulary, PointerNetwork]:
    """A new network, or that of `job.start` with new rows for the words that it lacks."""
    vocabulary = Vocabulary.most_frequent(counts, settings.vocabulary)
    start = job.start and PointerGeneratorSummariser.load(job.start, tokeniser, "cpu")
    if start:
        vocabulary = Vocabulary(list(dict.fromkeys(start.vocabulary.words + vocabulary.words)))
    network = PointerNetwork(len(vocabulary), settings.embedding, settings.hidden, job.seed)
    if start:
        weights = network.state_dict()
        for name, learnt in start.network.state_dict().items():
            weights[name][: len(learnt)] = learnt
    return vocabulary, network


def make_optimiser(
    network: PointerNetwork, settings: PointerGeneratorSettings
) -> torch.optim.Optimizer:
    rate = settings.learning_rate or DEFAULT_LEARNING_RATES[settings.optimiser]
    fused = network.v.is_cpu or None  # elsewhere, PyTorch's own choice
    if settings.optimiser == "adam":
        return torch.optim.Adam(network.parameters(), rate, fused=fused)
    return torch.optim.Adagrad(
        network.parameters(), rate, initial_accumulator_value=0.1, fused=fused
    )


def _tokenise(
    shards: Sequence[Path],
    rows: Indices,
    tokeniser: Tokeniser,
    settings: PointerGeneratorSettings,
    summary_limit: int,
) -> Iterator[dict[str, Any]]:
    for chunk in read_rows(shards, rows, ["document", "summary"]):
        prefixed = [settings.prefix + text for text in chunk["document"]]
        documents = beginnings(tokeniser.split, prefixed, settings.source_tokens)
        summaries = tokeniser.split(chunk["summary"])
        yield {
            "document": [start.tokens for start in documents],
            # One token past the limit tells a summary that was cut from one that ends there.
            "summary": [tokens[: summary_limit + 1] for tokens in summaries],
            "document_tokens": [start.length for start in documents],
        }


def _word_counts(table: MappedRows) -> Counter[str]:
    counts: Counter[str] = Counter()
    for index in range(len(table)):
        [row] = table.take([index])
        counts.update(row["document"] + row["summary"])
    return counts
