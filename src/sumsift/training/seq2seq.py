"""Fine-tuning a pretrained encoder-decoder, from Parquet shards to a saved model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sumsift.models.seq2seq import folder
from sumsift.models.seq2seq.generation import own_lengths
from sumsift.models.seq2seq.settings import Seq2SeqSettings
from sumsift.training.data import Outcome, TrainingData
from sumsift.training.encoder_decoder import Start, load_start, train
from sumsift.training.likelihood import likelihood_loss
from sumsift.training.processes import in_processes


def fine_tune(
    settings: Seq2SeqSettings,
    data: TrainingData,
    *,
    seed: int,
    out: Path,
    checkpoints: Path,
    device: str,
) -> Outcome:
    """Write the kept model and `curve.json` into `out`, going on from `checkpoints` if it can."""
    run = partial(
        _fine_tune, settings, data, seed=seed, out=out, checkpoints=checkpoints, device=device
    )
    return in_processes(run, device)


def save_untrained(settings: Seq2SeqSettings, target: Sequence[Path], *, out: Path) -> None:
    """The pretrained model as it is. The target gives lengths only if the model states none."""
    start = _pretrained(settings, target)
    profile = start.profile
    if lengths := own_lengths(start.model.generation_config):
        profile = replace(profile, min_tokens=lengths[0], max_tokens=lengths[1])
    folder.save(out, start.model, start.subwords, profile)
    (out / "curve.json").write_bytes(b"[]")


def _fine_tune(settings: Seq2SeqSettings, data: TrainingData, **run: Any) -> Outcome:
    start = _pretrained(settings, data.target)
    return train(
        start, likelihood_loss, settings, data, dropout=settings.dropout, keep_last=False, **run
    )


def _pretrained(settings: Seq2SeqSettings, target: Sequence[Path]) -> Start:
    limits = settings.source_tokens, settings.summary_tokens
    return load_start(settings.pretrained, target, settings.prefix, *limits)
