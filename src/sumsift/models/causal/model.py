"""The model kind `causal`: a pretrained decoder-only language model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import model_validator

from sumsift.errors import InputError
from sumsift.models.base import Model, Summariser
from sumsift.models.decoding import Decode
from sumsift.models.prompts import Prompter, PromptSettings
from sumsift.pretrained import ModelName, model_config
from sumsift.rewards.reward import Reward
from sumsift.settings import OneOrMore, Settings, Size
from sumsift.training.data import TrainingJob
from sumsift.training.settings import FineTuningSettings, ScstSettings

if TYPE_CHECKING:
    from sumsift.training.fine_tuning import Trainable

LORA_RATE, FULL_RATE = 3e-4, 2e-5


class Lora(Settings):
    rank: Size = 16
    alpha: Size | None = None  # None is twice the rank
    modules: Annotated[tuple[str, ...], OneOrMore] = ()  # none is every linear layer but the last


class Causal(FineTuningSettings, PromptSettings, Model):
    supports_untrained: ClassVar[bool] = True
    supports_start: ClassVar[bool] = True
    supports_scst: ClassVar[bool] = True

    pretrained: ModelName
    lora: Lora | None = None  # None tunes every weight

    @model_validator(mode="before")
    @classmethod
    def _rate_suits_the_tuning(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        lora = given.get("lora")
        lora = {} if lora is True else None if lora is False else lora
        return {"learning_rate": FULL_RATE if lora is None else LORA_RATE, **given, "lora": lora}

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

    def corrections(self, target: Sequence[Path]) -> dict[str, Any]:
        """A stored adapter names its base model, so it does not serve once that has moved."""
        return {"base": self.pretrained} if Path(self.pretrained).is_absolute() else {}

    def readable_characters(self, documents: Sequence[str]) -> int:
        from sumsift.models.causal.chat import Chat

        chat = Chat.load(self.pretrained)
        room = self.document_tokens(chat.size(Prompter(self.prompt).messages("", [])))
        return int(room * chat.subwords.characters_per_token(documents))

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
