"""The settings of the kind `seq2seq`. Importing them does not import torch."""

from collections.abc import Sequence
from typing import Literal

from sumsift.core.files import expand_user
from sumsift.core.settings import Size
from sumsift.models.base import SourceLimit
from sumsift.models.saved import reading
from sumsift.networks.pretrained import ModelName, load_tokeniser, model_config
from sumsift.training.settings import LORA_RATE, USUAL_RATE, Dropout, FineTuningSettings

TEXT_CONFIG = "sumsift.json"
T5_PREFIX = "summarize: "  # its relatives were pretrained on no task, and so know no prefix
# T5 and its relatives have far larger weights than BART, which the usual rate hardly moves.
T5_RATE = 5e-4
_T5_FAMILY = ("t5", "mt5", "umt5", "longt5", "switch_transformers")


class Seq2SeqSettings(FineTuningSettings, SourceLimit):
    pretrained: ModelName = "facebook/bart-base"

    summary_tokens: Size | None = None  # None follows the target's summaries
    prefix: str | None = None  # None is the one that the pretrained model expects
    freeze: Literal["encoder"] | None = None  # which then reads each document only once
    dropout: Dropout = True  # at the pretrained model's own rates
    language: str | None = None  # for a model that labels texts, as mBART does: de_DE

    def prefix_or_default(self) -> str:
        """The prefix that was set, or else the one that the pretrained model was trained with."""
        if self.prefix is not None:
            return self.prefix
        if (exported := expand_user(self.pretrained) / TEXT_CONFIG).is_file():
            with reading(exported) as fields:
                return str(fields["seq2seq"]["prefix"])
        config = model_config(self.pretrained)
        own = (config.get("task_specific_params") or {}).get("summarization", {}).get("prefix")
        return own or (T5_PREFIX if config.get("model_type") == "t5" else "")

    def rate_or_default(self) -> float:
        if self.learning_rate:
            return self.learning_rate
        is_t5 = model_config(self.pretrained).get("model_type") in _T5_FAMILY
        return T5_RATE if is_t5 else LORA_RATE if self.lora else USUAL_RATE

    def readable_characters(self, documents: Sequence[str]) -> int:
        from sumsift.networks.subwords import Subwords

        subwords = Subwords(load_tokeniser(self.pretrained))
        prefix = subwords.split_with_special(self.prefix_or_default())
        room = subwords.room(self.source_tokens or 0) - len(prefix)
        return int(room * subwords.characters_per_token(documents))
