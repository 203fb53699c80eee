"""An update of t5-small beside Seq2SeqTrainer's, and one of SmolLM2 with LoRA beside SFTTrainer's.

    python benchmarks/training_step.py PAIRS.parquet [--steps N] [--models t5 lora]

`lora` needs the package trl. Each side makes one pass over the same pairs, in batches of like
lengths and in the same precision. sumsift's time includes its checkpoints; the peers write none.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import polars as pl
import torch
import transformers
from torch.optim.optimizer import register_optimizer_step_post_hook

from sumsift.core.allocator import keep_freed_memory
from sumsift.models.causal.model import Causal
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.networks.device import choose_device, computes_in_bf16
from sumsift.training.data import TrainingData, TrainingJob
from sumsift.training.loop import CURVE

T5, PREFIX, SMOL = "google-t5/t5-small", "summarize: ", "HuggingFaceTB/SmolLM2-135M-Instruct"
BATCH_SIZE, RATE, RANK, LONGEST = 8, 3e-4, 16, 1200  # characters, so that neither side cuts a text
DEVICE = choose_device()
OURS = {"epochs": 1, "learning_rate": RATE, "keep_weights": "last"}
THEIRS = {
    "num_train_epochs": 1,
    "learning_rate": RATE,
    "per_device_train_batch_size": BATCH_SIZE,
    "train_sampling_strategy": "group_by_length",
    "gradient_checkpointing": False,
    "use_cpu": DEVICE == "cpu",
    "bf16": computes_in_bf16(torch.device(DEVICE)),
    "save_strategy": "no",
    "report_to": "none",
    "disable_tqdm": True,
}


def ours(settings: Seq2Seq | Causal, pairs: pl.DataFrame, folder: Path) -> float:
    pairs.write_parquet(file := folder / "pairs.parquet")
    data = TrainingData([[file]], [file], [])
    settings.train(TrainingJob(data, 1, folder, folder / "checkpoints", DEVICE))
    return mean(point["train_loss"] for point in json.loads((folder / CURVE).read_bytes()))


def our_t5(pairs: pl.DataFrame, folder: Path) -> float:
    return ours(Seq2Seq(pretrained=T5, prefix=PREFIX, dropout="fast", **OURS), pairs, folder)


def our_lora(pairs: pl.DataFrame, folder: Path) -> float:
    return ours(Causal(pretrained=SMOL, lora={"rank": RANK}, **OURS), pairs, folder)


def seq2seq_trainer(pairs: pl.DataFrame, folder: Path) -> float:
    tokeniser = transformers.AutoTokenizer.from_pretrained(T5)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5)
    rows = [tokeniser(PREFIX + text, text_target=summary) for text, summary in pairs.rows()]
    arguments = transformers.Seq2SeqTrainingArguments(str(folder), **THEIRS)
    collator = transformers.DataCollatorForSeq2Seq(tokeniser, model)
    return transformers.Seq2SeqTrainer(model, arguments, collator, rows).train().training_loss


def sft_trainer(pairs: pl.DataFrame, folder: Path) -> float:
    from datasets import Dataset
    from peft import LoraConfig
    from trl import SFTConfig, SFTTrainer

    from sumsift.models.prompts import Prompter

    prompter = Prompter(Causal(pretrained=SMOL).prompt)
    rows = [
        {
            "prompt": prompter.messages(text, []),
            "completion": [{"role": "assistant", "content": own}],
        }
        for text, own in pairs.rows()
    ]
    trainer = SFTTrainer(
        SMOL,
        SFTConfig(str(folder), **THEIRS),
        train_dataset=Dataset.from_list(rows),
        peft_config=LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules="all-linear"),
    )
    return trainer.train().training_loss


def timed(train: Callable[[pl.DataFrame, Path], float], pairs: pl.DataFrame) -> tuple[float, float]:
    """The mean seconds of an update, from the first forward pass on, and the mean training loss."""
    times: list[float] = []

    def started(module: torch.nn.Module, *_: object) -> None:
        if not times and torch.is_grad_enabled():
            times.append(time.perf_counter())

    with (
        torch.nn.modules.module.register_module_forward_pre_hook(started),
        register_optimizer_step_post_hook(lambda *_: times.append(time.perf_counter())),
        TemporaryDirectory() as folder,
    ):
        loss = train(pairs, Path(folder))
    return (times[-1] - times[0]) / (len(times) - 1), loss


def main() -> None:
    models = {"t5": (seq2seq_trainer, our_t5), "lora": (sft_trainer, our_lora)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--models", nargs="+", choices=list(models), default=list(models))
    given = parser.parse_args()
    keep_freed_memory()
    pairs = pl.read_parquet(given.pairs).select("document", "summary")
    pairs = pairs.filter(pl.col("document").str.len_chars() <= LONGEST)
    pairs = pairs.sample(given.steps * BATCH_SIZE, seed=0)
    for name in given.models:
        (peer, peer_loss), (own, own_loss) = (timed(train, pairs) for train in models[name])
        print(
            f"{name}: {peer / own:.2f} times ({own:.2f} s an update), "
            f"with a loss of {own_loss:.3f} against {peer_loss:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
