"""The model kind `seq2seq`: a pretrained encoder-decoder, fine-tuned."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from sumsift.core.errors import InputError
from sumsift.models.base import Model, Summariser
from sumsift.models.decoding import Decode
from sumsift.models.seq2seq.settings import Seq2SeqSettings
from sumsift.networks.pretrained import model_config
from sumsift.networks.saving import tidy_configs
from sumsift.rewards.reward import Reward
from sumsift.training.data import TrainingJob
from sumsift.training.settings import ScstSettings


class Seq2Seq(Seq2SeqSettings, Model):
    version: ClassVar[int] = 2
    version_note: ClassVar[str] = (
        "text that spells a special token is text, and defaults suit the model"
    )
    supports_untrained: ClassVar[bool] = True
    supports_start: ClassVar[bool] = True
    supports_scst: ClassVar[bool] = True
    unsaved: ClassVar[set[str]] = {"decode", "pretrained"}  # a path would tie it to one place

    def check(self) -> None:
        config = model_config(self.pretrained)
        if config.get("is_encoder_decoder"):
            return
        from transformers.models.auto.modeling_auto import (
            MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES as ARCHITECTURES,
        )

        if (architecture := config.get("model_type")) not in ARCHITECTURES:
            raise InputError(
                f"'{self.pretrained}' is a {architecture} model, and the kind seq2seq needs an "
                "encoder-decoder. Set `pretrained` to one, such as google-t5/t5-small, or for a "
                "decoder-only model set `kind: causal`."
            )

    def train(self, job: TrainingJob) -> dict[str, Any]:
        from sumsift.models.seq2seq.training import fine_tune, save_untrained
        from sumsift.training.processes import in_processes

        if not job.data.phases:
            save_untrained(self, job)
            return {}
        return asdict(in_processes(partial(fine_tune, self, job), job.device))

    def train_scst(self, job: TrainingJob, scst: ScstSettings, reward: Reward) -> dict[str, Any]:
        from sumsift.models.seq2seq.training import load_trained
        from sumsift.training.processes import in_processes
        from sumsift.training.scst import self_critical

        run = partial(self_critical, partial(load_trained, self), scst, reward, job)
        return asdict(in_processes(run, job.device))

    def load(self, folder: Path, device: str) -> Summariser:
        from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

        return Seq2SeqSummariser.load(folder, device, self.precision)

    def export(self, folder: Path, decode: Decode) -> None:
        from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

        Seq2SeqSummariser.load(folder, "cpu").write_generation_config(folder, decode)
        tidy_configs(folder)
