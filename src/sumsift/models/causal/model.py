"""The model kind `causal`: a pretrained decoder-only language model."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from sumsift.core.errors import InputError
from sumsift.models.base import Model, Summariser
from sumsift.models.causal.settings import CausalSettings
from sumsift.models.decoding import Decode
from sumsift.models.prompts import Prompter
from sumsift.networks.pretrained import model_config
from sumsift.rewards.reward import Reward
from sumsift.training.data import TrainingJob
from sumsift.training.settings import ScstSettings

if TYPE_CHECKING:
    from sumsift.training.fine_tuning import Trainable


class Causal(CausalSettings, Model):
    version: ClassVar[int] = 2
    version_note: ClassVar[str] = (
        "a prompt has a fixed date and no open thought, and defaults suit few pairs"
    )
    supports_untrained: ClassVar[bool] = True
    supports_start: ClassVar[bool] = True
    supports_scst: ClassVar[bool] = True

    def check(self) -> None:
        from sumsift.models.causal.chat import Chat, is_causal

        config = model_config(self.pretrained)
        if not is_causal(config):
            fix = "Set `pretrained` to one, such as HuggingFaceTB/SmolLM2-135M-Instruct."
            raise InputError(
                f"'{self.pretrained}' is a {config.get('model_type')} model, and the kind causal "
                "needs a decoder-only one. "
                + ("Set `kind: seq2seq`." if config.get("is_encoder_decoder") else fix)
            )
        chat = Chat.load(self.pretrained)
        Prompter(self.prompt).prompt("a", chat.prompt_limit(self.source_tokens, 1), chat.size)

    def fingerprint(self) -> str:
        """A stored adapter names its base model, so it does not serve once that has moved."""
        base = self.pretrained if Path(self.pretrained).is_absolute() else ""
        return super().fingerprint() + base

    def trainable(self, job: TrainingJob) -> "Trainable":
        from sumsift.models.causal.training import TrainableCausal

        return TrainableCausal(self, job)

    def train(self, job: TrainingJob) -> dict[str, Any]:
        from sumsift.models.causal.training import fine_tune, save_untrained
        from sumsift.training.processes import in_processes

        if not job.data.phases:
            save_untrained(self, job)
            return {}
        return asdict(in_processes(partial(fine_tune, self, job), job.device))

    def train_scst(self, job: TrainingJob, scst: ScstSettings, reward: Reward) -> dict[str, Any]:
        from sumsift.training.processes import in_processes
        from sumsift.training.scst import self_critical

        run = partial(self_critical, self.trainable, scst, reward, job)
        return asdict(in_processes(run, job.device))

    def load(self, folder: Path, device: str) -> Summariser:
        from sumsift.models.causal.summariser import CausalSummariser

        return CausalSummariser(self, folder, device)

    def export(self, folder: Path, decode: Decode) -> None:
        from sumsift.models.causal.summariser import CausalSummariser

        CausalSummariser(self, folder, "cpu").export(folder, decode)
