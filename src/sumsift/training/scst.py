"""Self-critical sequence training of a saved encoder-decoder."""

from functools import partial
from pathlib import Path
from typing import Any

from sumsift.models.seq2seq.folder import read_profile
from sumsift.rewards.reward import Reward
from sumsift.training.data import Outcome, TrainingData
from sumsift.training.encoder_decoder import load_start, train
from sumsift.training.processes import in_processes
from sumsift.training.scst_loss import SelfCriticalLoss
from sumsift.training.scst_settings import ScstSettings


def self_critical(
    settings: ScstSettings,
    reward: Reward,
    start: Path,
    data: TrainingData,
    *,
    seed: int,
    out: Path,
    checkpoints: Path,
    device: str,
) -> Outcome:
    """Write the last model and `curve.json` into `out`, going on from `checkpoints` if it can."""
    run = partial(_self_critical, settings, reward, start, data, seed=seed, device=device)
    return in_processes(partial(run, out=out, checkpoints=checkpoints), device)


def _self_critical(
    settings: ScstSettings, reward: Reward, folder: Path, data: TrainingData, **run: Any
) -> Outcome:
    was = read_profile(folder)
    start = load_start(str(folder), data.target, was.prefix, was.source_tokens, was.summary_tokens)
    most_tokens = start.profile.max_tokens + 1  # the longest summary, and its end token
    loss = SelfCriticalLoss(settings, reward, start.subwords, most_tokens)
    # Without dropout, the network that scores a sample is the one that drew it. The last weights
    # are kept because the lowest validation loss belongs to the model that has learnt least.
    return train(start, loss, settings, data, dropout=False, keep_last=True, **run)
