"""Time a step of self-critical training against a plain version of the same step.

    python benchmarks/scst_step.py DATA_FOLDER

DATA_FOLDER holds xsum.parquet. The plain version calls `generate` twice and the model twice.
Both start from the same weights, see the same batches, use the same optimiser and are compared at
the same precision. Times are CPU seconds on one thread, so only the ratios carry over.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sumsift.models.generation import neutral_config
from sumsift.models.seq2seq.folder import load
from sumsift.models.seq2seq.network import Autocast, fastest_network
from sumsift.models.seq2seq.training import TrainableSeq2Seq, with_lengths
from sumsift.networks.subwords import padded
from sumsift.rewards.coverage import CoverageReward
from sumsift.text.ngrams import coverage
from sumsift.training.data import count_rows, sample_rows
from sumsift.training.fine_tuning import make_optimiser
from sumsift.training.pairs import Batch, TokenisedPairs
from sumsift.training.scst import SelfCriticalLoss
from sumsift.training.settings import ScstSettings

MODEL, PREFIX, SOURCE_TOKENS = "google-t5/t5-small", "summarize: ", 192
# So low a rate keeps the weights alike.
SETTINGS = ScstSettings(baseline="greedy", batch_size=8, accumulation=1, learning_rate=1e-12)
LEAST_SPEED_UP, MOST_REWARD_SHARE = 1.5, 0.02

seconds: dict[str, list[float]] = defaultdict(list)


@contextmanager
def timed(name: str) -> Iterator[None]:
    began = time.process_time()
    yield
    seconds[name].append(time.process_time() - began)


class TimedLoss(SelfCriticalLoss):
    def rewards(self, *arguments: Any, **named: Any) -> tuple[Tensor, Tensor]:
        with timed("reward"):  # with tokenising the whole document and decoding the summaries
            return super().rewards(*arguments, **named)


def our_loss(start: TrainableSeq2Seq, model: Any, autocast: Autocast) -> Callable[[Batch], Tensor]:
    network = fastest_network(model, autocast)
    loss = TimedLoss(SETTINGS, CoverageReward(), start.subwords, start.text_config.max_tokens + 1)
    return lambda batch: loss(network, batch)[0]


def plain_loss(
    start: TrainableSeq2Seq, model: Any, autocast: Autocast
) -> Callable[[Batch], Tensor]:
    subwords, pad = start.subwords, model.generation_config.pad_token_id

    def loss(batch: Batch) -> Tensor:
        ids, real = padded([pair.source for pair in batch.pairs], pad, model.device)
        labels, _ = padded([pair.labels for pair in batch.pairs], -100, model.device)
        source = {"input_ids": ids, "attention_mask": real.long()}
        write = partial(model.generate, **source, max_new_tokens=start.text_config.max_tokens + 1)
        with autocast():
            samples = write(do_sample=True, top_k=SETTINGS.top_k, top_p=SETTINGS.top_p)
            baselines = write(do_sample=False)

        documents = subwords.split([pair.document for pair in batch.pairs])
        rewards = [
            coverage(subwords.without_special(summary), document, 4)
            for written in (samples, baselines)
            for summary, document in zip(written.tolist(), documents, strict=True)
        ]
        sample_reward, baseline_reward = torch.tensor(rewards).chunk(2)

        with autocast():
            logits = model(**source, decoder_input_ids=samples[:, :-1], use_cache=False).logits
            mle_loss: Tensor = model(**source, labels=labels, use_cache=False).loss
        log_p = logits.float().log_softmax(dim=2).gather(2, samples[:, 1:, None])[..., 0]
        sums = (log_p * (samples[:, 1:] != pad)).sum(dim=1)
        rl_loss: Tensor = -((sample_reward - baseline_reward) * sums).sum() / batch.update_tokens
        return SETTINGS.gamma * rl_loss + (1 - SETTINGS.gamma) * mle_loss

    return loss


def compare(start: TrainableSeq2Seq, batches: list[Batch], precision: str) -> bool:
    autocast = partial(torch.autocast, "cpu", torch.bfloat16, enabled=precision == "bf16")
    rivals = {}
    for name, make_loss in {"plain": plain_loss, "ours": our_loss}.items():
        model = deepcopy(start.model)
        rivals[name] = model, make_optimiser(model, SETTINGS), make_loss(start, model, autocast)

    for index, batch in enumerate(batches):
        for name, (model, optimiser, loss) in rivals.items():  # in turn, so both meet the same load
            with timed(name):
                optimiser.zero_grad()
                loss(batch).backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), SETTINGS.clip)
                optimiser.step()
        if index == 0:
            seconds.clear()  # the first step warms up

    plain, ours, reward = (fmean(seconds[name]) for name in ("plain", "ours", "reward"))
    print(
        f"{precision}: plain {plain:.2f} s, ours {ours:.2f} s, {plain / ours:.2f} times as fast; "
        f"the reward takes {reward / ours:.2%} of our step"
    )
    return plain / ours >= LEAST_SPEED_UP and reward / ours < MOST_REWARD_SHARE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--precision", nargs="+", choices=["fp32", "bf16"], default=["fp32"])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)

    shards = [arguments.data_folder / "xsum.parquet"]
    start = with_lengths(*load(MODEL), shards, PREFIX, SOURCE_TOKENS, None)
    start.model.generation_config = neutral_config(start.model, start.subwords)
    rows = sample_rows(count_rows(shards), (arguments.steps + 1) * SETTINGS.batch_size)
    with TemporaryDirectory() as folder:
        pairs = TokenisedPairs(Path(folder) / "pairs.arrow", shards, rows, start.tokenise)
        updates = np.arange(len(rows)).reshape(-1, SETTINGS.batch_size)
        batches = [pairs.batch(rows, updates[0], (step,)) for step, rows in enumerate(updates)]

    met = [compare(start, batches, precision) for precision in arguments.precision]
    if not all(met):
        raise SystemExit(
            f"Missed: {LEAST_SPEED_UP} times as fast, with a reward under {MOST_REWARD_SHARE:.0%}."
        )


if __name__ == "__main__":
    main()
