"""About how long a pretrained model takes on this machine, found without loading its weights.

It counts the model's multiplications, and times some of the same shape here and now. The estimate
only sizes the recipe: training itself watches the clock.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from sumsift.auto.recipe import BATCH_SIZE, Costs
from sumsift.models.causal.chat import is_causal
from sumsift.networks.beginnings import beginnings
from sumsift.networks.device import computes_in_bf16, inference_kernels
from sumsift.networks.pretrained import load_tokeniser, model_config, quiet
from sumsift.networks.subwords import Subwords

# Rough figures, from runs of flan-t5-large on two cores.
_TRAINING, _READING, _WRITING = 2.0, 1.3, 2.0  # times the multiplications alone
_BYTES_A_SECOND = 2e8  # of loading or storing a model
_LAYER_SECONDS = 4e-4  # Python's time for a linear layer in an update
_CROSS_ATTENTION = 1 / 8  # the share of a decoder's weights that reads the document
_JUDGE_WEIGHTS, _JUDGE_TOKENS, _SENTENCE_TOKENS = 86e6, 500, 20  # for a sentence of a summary
_MEMORY, _OTHER_MEMORY = 7, 1.5e9  # bytes for each weight, and for all else
_SLOWEST_ROW = 3  # a greedy batch takes as long as so many beams, waiting for its last summary
_PROBE_SECONDS = 0.5


@dataclass(frozen=True)
class Machine:
    """The seconds that one weight takes for one token."""

    training: float  # in the precision that training uses
    reading: float  # a document at a time, in float32
    writing: float  # a token of each of a few summaries at a time

    @classmethod
    def measure(cls, device: str) -> Self:
        training = torch.bfloat16 if computes_in_bf16(torch.device(device)) else torch.float32
        learning = _seconds_per_weight(128, training, device)
        with inference_kernels():
            return cls(
                learning, *(_seconds_per_weight(n, torch.float32, device) for n in (256, 48))
            )


@dataclass(frozen=True)
class Size:
    """A pretrained model's numbers of weights."""

    encoder: int  # 0 for a decoder-only model
    decoder: int  # with its output layer
    total: int
    layers: int  # the linear ones
    positions: int | None

    @classmethod
    def of(cls, pretrained: str) -> Self:
        fields = model_config(pretrained)
        kind = AutoModelForCausalLM if is_causal(fields) else AutoModelForSeq2SeqLM
        with torch.device("meta"), quiet():
            model = kind.from_config(AutoConfig.for_model(**fields))  # type: ignore[no-untyped-call]
        table, total = model.get_input_embeddings().weight.numel(), model.num_parameters()
        encoder = 0 if is_causal(fields) else model.get_encoder().num_parameters() - table
        layers = sum(isinstance(module, torch.nn.Linear) for module in model.modules())
        positions = getattr(model.config, "max_position_embeddings", None)
        return cls(encoder, total - encoder, total, layers, positions)

    @property
    def memory(self) -> float:
        """The bytes that training it with an adapter takes."""
        return _MEMORY * self.total + _OTHER_MEMORY


def costs(
    size: Size, machine: Machine, source: float, summary: float, beams: int, has_judge: bool
) -> Costs:
    """For documents and summaries of so many tokens."""
    if size.encoder:  # which is frozen
        once, each_time = size.encoder * source, _CROSS_ATTENTION * size.decoder * source
    else:
        once, each_time = 0, 2 * size.decoder * source
    learning = _TRAINING * machine.training * (each_time + 2 * size.decoder * summary)
    reading = (size.encoder or size.decoder) * source * machine.reading
    searching = size.decoder * summary * max(beams, _SLOWEST_ROW) * machine.writing
    judging = _JUDGE_WEIGHTS * _JUDGE_TOKENS * max(1, summary / _SENTENCE_TOKENS) * machine.reading
    return Costs(
        loading=4 * size.total / _BYTES_A_SECOND,
        encoding=_READING * machine.training * once,
        learning=learning + _LAYER_SECONDS * size.layers / BATCH_SIZE,
        writing=_READING * reading + _WRITING * searching,
        judging=has_judge * _READING * judging,
    )


def token_counts(pretrained: str, texts: Sequence[str]) -> np.ndarray:
    split = Subwords(load_tokeniser(pretrained)).split
    return np.array([start.length for start in beginnings(split, texts, 1)])


def _seconds_per_weight(rows: int, dtype: torch.dtype, device: str) -> float:
    """A mean, so that other work on the machine counts. The weights are too many for a cache."""
    weights = torch.ones(8, 2816, 1024, dtype=dtype, device=device)
    states = torch.ones(rows, 1024, dtype=dtype, device=device)
    functional.linear(states, weights[0])[0, 0].item()  # the first one prepares the kernel
    started, done = time.perf_counter(), 0
    for weight in cycle(weights):
        functional.linear(states, weight)[0, 0].item()
        done += rows * weight.numel()
        if (seconds := time.perf_counter() - started) > _PROBE_SECONDS:
            break
    return seconds / done
