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

from sumsift.models.pointer_generator.batch import training_batch
from sumsift.models.pointer_generator.network import PointerGenerator
from sumsift.models.pointer_generator.settings import (
    DEFAULT_LEARNING_RATES,
    PointerGeneratorSettings,
)
from sumsift.models.pointer_generator.summariser import Config, PointerGeneratorSummariser
from sumsift.models.pointer_generator.vocabulary import Vocabulary
from sumsift.models.tokeniser import Tokeniser
from sumsift.training.data import Outcome, TrainingData
from sumsift.training.lengths import summary_lengths
from sumsift.training.loop import Metrics, fit
from sumsift.training.order import Indices, sample
from sumsift.training.plan import Plan
from sumsift.training.rows import MappedRows, count_rows, read_rows

_TOKENISED = pa.schema(
    {
        "document": pa.list_(pa.string()),
        "summary": pa.list_(pa.string()),
        "document_tokens": pa.int64(),  # before truncation
    }
)


def train_pointer_generator(
    settings: PointerGeneratorSettings,
    data: TrainingData,
    tokeniser: Tokeniser,
    *,
    seed: int,
    out: Path,
    checkpoints: Path,
    device: str,
) -> Outcome:
    """Write the kept model and `curve.json` into `out`, going on from `checkpoints` if it can."""
    lengths = summary_lengths(data.target, tokeniser.split, settings.summary_tokens)
    steps = settings.total_steps(count_rows(data.target))
    plan = Plan(data.phases, steps, settings.batch_size, seed)
    plain_steps = steps - math.ceil(settings.coverage_share * steps)
    checkpoints.mkdir(parents=True, exist_ok=True)

    def tokenised(shards: Sequence[Path], rows: Indices, name: str) -> MappedRows:
        chunks = _tokenise(shards, rows, tokeniser, settings, lengths.limit)
        return MappedRows(checkpoints / f"{name}.arrow", _TOKENISED, chunks)

    train = tokenised(plan.shards, plan.seen, "train")
    document_tokens = train.numbers("document_tokens")
    batches = plan.batches(document_tokens.clip(max=settings.source_tokens))

    held_out = sample(count_rows(data.validation), settings.validation_pairs)
    validation = tokenised(data.validation, held_out, "validation")

    vocabulary = Vocabulary.most_frequent(_word_counts(train), settings.vocabulary)
    network = PointerGenerator(len(vocabulary), settings.embedding, settings.hidden, seed)
    network.to(device)

    def losses(table: MappedRows, rows: Indices, step: int) -> Tensor:
        tokens = [(row["document"], row["summary"]) for row in table.take(rows)]
        source, gold = training_batch(tokens, vocabulary, lengths.limit, device)
        return network.loss(source, gold, settings.coverage_weight if step > plain_steps else None)

    def validation_loss(step: int) -> float | None:
        if not len(validation):
            return None
        by_length = np.argsort(validation.numbers("document_tokens"), kind="stable")
        parts = np.array_split(by_length, math.ceil(len(validation) / settings.batch_size))
        return torch.cat([losses(validation, rows, step) for rows in parts]).mean().item()

    def gradients(step: int) -> Metrics:
        loss = losses(train, batches[step - 1], step).mean()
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
        keep_from=max(plan.last_phase_from, plain_steps + 1 if plain_steps < steps else 1),
    )

    config = Config(
        embedding=settings.embedding,
        hidden=settings.hidden,
        source_tokens=settings.source_tokens,
        prefix=settings.prefix,
        min_tokens=lengths.min_tokens,
        max_tokens=lengths.max_tokens,
    )
    PointerGeneratorSummariser(network, vocabulary, config, tokeniser, device).save(out)
    result.write_curve(out)
    return result.outcome(plan, truncated=int((document_tokens > settings.source_tokens).sum()))


def make_optimiser(
    network: PointerGenerator, settings: PointerGeneratorSettings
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
        documents = tokeniser.split([settings.prefix + text for text in chunk["document"]])
        summaries = tokeniser.split(chunk["summary"])
        yield {
            "document": [tokens[: settings.source_tokens] for tokens in documents],
            # One token past the limit tells a summary that was cut from one that ends there.
            "summary": [tokens[: summary_limit + 1] for tokens in summaries],
            "document_tokens": [len(tokens) for tokens in documents],
        }


def _word_counts(table: MappedRows) -> Counter[str]:
    counts: Counter[str] = Counter()
    for index in range(len(table)):
        [row] = table.take([index])
        counts.update(row["document"] + row["summary"])
    return counts
