"""The pretrained model that `train` teaches to rewrite: the largest that fits, and its settings."""

import logging
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sumsift.auto import recipe
from sumsift.auto.timing import Machine, Size, costs, token_counts
from sumsift.core.errors import InputError
from sumsift.inference.grounding import repaired
from sumsift.models.decoding import FactCheck
from sumsift.networks.device import choose_device, free_memory
from sumsift.text.speakers import SpeakerNames

# The largest first.
ON_A_GPU = ("Qwen/Qwen3-4B-Instruct-2507", "Qwen/Qwen3-1.7B")
ENGLISH = ("google/flan-t5-large", "google/flan-t5-base", "google/flan-t5-small")
MULTILINGUAL = ("bigscience/mt0-base", "bigscience/mt0-small")

_ENCODER_TOKENS, _DECODER_TOKENS = 512, 2048  # of a document
_LARGE = 5e8  # weights, from which on the lower learning rate suits an encoder-decoder
_LONG = 3  # times what the model reads
_UNEVEN = 0.8  # the median length of a summary, over the mean
_SHORT, _LOOP = 100, 10  # tokens: of a summary, and that come twice
_CHECKED, _LEAST_KEPT = 60, 0.85  # pairs, and the share of their text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rewriter:
    settings: dict[str, Any]  # its entry under `models`
    size: Size
    costs: recipe.Costs
    reads_little: bool  # of most documents


def choose_rewriter(
    named: str | None,
    too_large: Collection[str],
    pairs: pl.DataFrame,
    is_english: bool,
    has_judge: bool,
    counts: recipe.Counts,
    minutes: float,
    seconds: float,
    style: recipe.Style,
) -> Rewriter | None:
    """The model that was named, or else the largest that fits. None leaves only `extract`."""
    device = choose_device()
    machine, memory = Machine.measure(device), min(free_memory(device), free_memory("cpu"))
    usual = [
        *(ON_A_GPU if device.startswith("cuda") else ()),
        *(ENGLISH if is_english else MULTILINGUAL),
    ]
    check = _fact_check(pairs) if is_english else "figures"
    smallest, unavailable = None, "no smaller model is left."
    for name in [named] if named else [name for name in usual if name not in too_large]:
        try:
            smallest = _rewriter(name, pairs, machine, has_judge, check)
        except InputError as error:
            if named:
                raise
            unavailable = str(error)
            continue
        is_in_time = recipe.enough(counts).seconds(counts, smallest.costs) <= seconds
        if is_in_time and smallest.size.memory <= memory:
            return smallest
    if smallest is None:
        if style == "rewrite":
            raise InputError(unavailable)
        log.warning("Only `extract` is trained: %s", unavailable)
        return None

    name, short = (
        smallest.settings["pretrained"],
        recipe.least(counts).seconds(counts, smallest.costs) - seconds,
    )
    if smallest.size.memory > memory:
        problem = (
            f"{name} needs about {smallest.size.memory / 1e9:.1f} GB of memory, and "
            f"{memory / 1e9:.1f} GB are free. Close other programs"
        )
    elif short > 0:
        problem = (
            f"{name} needs at least {math.ceil(minutes + short / 60)} minutes for these pairs on "
            f"this machine, and has {minutes:g}. Raise --minutes"
        )
    else:
        return smallest
    # In other languages even the smallest model is large, and after a failure `extract` is done.
    if style == "rewrite" or (style == "auto" and (named or (is_english and not too_large))):
        raise InputError(f"{problem}, name a smaller --model, or only quote, with --style extract.")
    log.warning("Only `extract` is trained: %s.", problem)
    return None


def _rewriter(
    name: str, pairs: pl.DataFrame, machine: Machine, has_judge: bool, check: FactCheck
) -> Rewriter:
    size = Size.of(name)
    documents, summaries = (
        token_counts(name, pairs[it].to_list()) for it in ("document", "summary")
    )
    if size.encoder:
        limit = min(_ENCODER_TOKENS, size.positions or _ENCODER_TOKENS)
        rate = 5e-4 if size.total > _LARGE else 1e-3
        own = {"kind": "seq2seq", "freeze": "encoder", "learning_rate": rate, "dropout": False}
    else:  # whose positions hold the summary too
        limit = min(_DECODER_TOKENS, (size.positions or 2 * _DECODER_TOKENS) // 2)
        own = {"kind": "causal"}
    decode = _decoding(summaries, bool(size.encoder))
    settings = own | {
        "pretrained": name,
        "lora": {"rank": 16},
        "batch_size": recipe.BATCH_SIZE,
        "keep_weights": "last",  # a few validation pairs choose a step badly
        "validation_pairs": 8,  # for the curve alone
        "source_tokens": limit,
        "long_documents": "passages",
        "name_speakers": any(SpeakerNames.of(it).by_label for it in pairs["document"]),
        "decode": decode | {"grounded": check},
    }
    read, written = documents.clip(max=limit).mean(), summaries.mean()
    is_long = bool(np.median(documents) > _LONG * limit)
    return Rewriter(
        settings, size, costs(size, machine, read, written, decode["beams"], has_judge), is_long
    )


def _fact_check(pairs: pl.DataFrame) -> FactCheck:
    """Where many references seem to have new names, their capitals are only a style."""
    sample = pairs["summary", "document"].head(_CHECKED).rows()
    with_names, without = (
        sum(len(repaired(summary, document, names)) for summary, document in sample)
        for names in (True, False)
    )
    return True if with_names >= _LEAST_KEPT * without else "figures"


def _decoding(lengths: np.ndarray, has_encoder: bool) -> dict[str, Any]:
    """Where some summaries are far longer than most, a search finds the commonest, shortest one."""
    beams = 4 if has_encoder and lengths.mean() <= _SHORT else 1
    penalty = {"end_penalty": 1.25} if np.median(lengths) < _UNEVEN * lengths.mean() else {}
    return {"beams": beams, "no_repeat_ngram": _LOOP, **penalty}
