"""The settings of the kind `causal`. Importing them does not import torch."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import model_validator

from sumsift.models.prompts import Prompter, PromptSettings
from sumsift.networks.pretrained import ModelName
from sumsift.training.settings import LORA_RATE, FineTuningSettings

FULL_RATE = 2e-5


class CausalSettings(FineTuningSettings, PromptSettings):
    pretrained: ModelName

    @model_validator(mode="before")
    @classmethod
    def _rate_suits_the_tuning(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or given.get("learning_rate") is not None:
            return given
        is_full = given.get("lora") in (None, False)
        return {**given, "learning_rate": FULL_RATE if is_full else LORA_RATE}

    def readable_characters(self, documents: Sequence[str]) -> int:
        from sumsift.models.causal.chat import Chat

        chat = Chat.load(self.pretrained)
        room = self.document_tokens(chat.size(Prompter(self.prompt).messages("", [])))
        return int(room * chat.subwords.characters_per_token(documents))
