"""The model kind `seq2seq`: a pretrained encoder-decoder, fine-tuned."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from pydantic import PositiveInt

from sumsift.models.base import Model, Summariser
from sumsift.models.decoding import Decode
from sumsift.pretrained import ModelName
from sumsift.rewards.reward import Reward
from sumsift.training.data import TrainingJob
from sumsift.training.settings import ScstSettings, UpdateSettings


class Seq2Seq(UpdateSettings, Model):
    supports_untrained: ClassVar[bool] = True
    supports_start: ClassVar[bool] = True
    supports_scst: ClassVar[bool] = True

    pretrained: ModelName = "facebook/bart-base"

    source_tokens: PositiveInt | None = None  # with prefix and special tokens; None is the model's
    summary_tokens: PositiveInt | None = None  # None follows the target's summaries
    prefix: str = ""
    dropout: bool = True  # at the pretrained model's own rates

    def train(self, job: TrainingJob) -> dict[str, Any]:
        from sumsift.models.seq2seq.training import fine_tune, save_untrained
        from sumsift.training.processes import in_processes

        if not job.data.phases:
            save_untrained(self, job)
            return {}
        return asdict(in_processes(partial(fine_tune, self, job), job.device))

    def train_scst(self, job: TrainingJob, scst: ScstSettings, reward: Reward) -> dict[str, Any]:
        from sumsift.training.processes import in_processes
        from sumsift.training.scst import self_critical

        return asdict(in_processes(partial(self_critical, scst, reward, job), job.device))

    def load(self, folder: Path, device: str) -> Summariser:
        from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

        return Seq2SeqSummariser.load(folder, device)

    def export(self, folder: Path, decode: Decode) -> None:
        from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

        Seq2SeqSummariser.load(folder, "cpu").write_generation_config(folder, decode)
