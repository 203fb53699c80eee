"""A conversation as a language model's token ids, through its chat template."""

import re
from collections.abc import Mapping
from typing import Any, Self

from transformers import GenerationConfig, PreTrainedTokenizerBase
from transformers.models.auto import modeling_auto

from sumsift.errors import InputError
from sumsift.models.prompts import Message
from sumsift.models.subwords import Subwords
from sumsift.pretrained import load_tokeniser, model_config

USUAL_SOURCE_TOKENS = 2048
_MARKER = "SUMSIFTSUMMARY"


def is_causal(config: Mapping[str, Any]) -> bool:
    """BERT and BART have a causal head in transformers too, which their weights never learnt."""
    architecture = config.get("model_type")
    is_encoder = architecture in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    return (
        architecture in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        and not config.get("is_encoder_decoder")
        and (not is_encoder or bool(config.get("is_decoder")))
    )


class Chat:
    """A model without a chat template gets plain text, with "Summary:" before each summary."""

    def __init__(self, tokeniser: PreTrainedTokenizerBase, context: int | None) -> None:
        self.tokeniser, self.subwords = tokeniser, Subwords(tokeniser)
        self.context = context  # of prompt and summary together; None if the model states none
        added = tokeniser.added_tokens_decoder.items()
        self._special = {number: token.content for number, token in added if token.special}
        self._spelt = re.compile("|".join(map(re.escape, self._special.values())) or "(?!)")
        self.end = self._end_of_turn()

    @classmethod
    def load(cls, name_or_folder: str) -> Self:
        config = model_config(name_or_folder)
        config = config.get("text_config") or config
        context = config.get("max_position_embeddings") or config.get("n_positions")
        return cls(load_tokeniser(name_or_folder), context)

    def prompt_ids(self, messages: list[Message]) -> list[int]:
        text = self._render([each | {"content": self._inert(each["content"])} for each in messages])
        is_plain = not self.tokeniser.chat_template  # a template writes its own special tokens
        return list(self.tokeniser(text, add_special_tokens=is_plain, verbose=False)["input_ids"])

    def size(self, messages: list[Message]) -> int:
        return len(self.prompt_ids(messages))

    def label_ids(self, summary: str) -> list[int]:
        return [*self.subwords.split([self._inert(summary)])[0], self.end]

    def prompt_limit(self, source_tokens: int | None, summary_tokens: int) -> int:
        """The tokens of a prompt that leave room for such a summary and its end token."""
        if self.context is None:
            return source_tokens or USUAL_SOURCE_TOKENS
        if (source_tokens or 0) > self.context:
            raise InputError(
                f"source_tokens is {source_tokens:,}, and the model's context has "
                f"{self.context:,} tokens. Lower it, or leave it out."
            )
        if summary_tokens + 1 >= self.context:
            raise InputError(
                f"a summary of {summary_tokens:,} tokens leaves no room for a prompt in the "
                f"model's context of {self.context:,}. Use a model with a longer context."
            )
        return min(source_tokens or USUAL_SOURCE_TOKENS, self.context - summary_tokens - 1)

    def generation_config(self) -> GenerationConfig:
        """The special tokens, and none of the model's own habits, such as sampling."""
        pad, end = self.tokeniser.pad_token_id, self.tokeniser.eos_token_id
        return GenerationConfig(
            eos_token_id=[self.end] if end in (None, self.end) else [self.end, end],
            pad_token_id=self.end if pad is None else pad,
            length_penalty=1.0,
            repetition_penalty=1.0,
            early_stopping=False,
            use_cache=True,
        )

    def _inert(self, text: str) -> str:
        """A special token that a user's text spells out stays text, and cannot end a turn."""
        return self._spelt.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

    def _render(self, messages: list[Message]) -> str:
        if self.tokeniser.chat_template:
            asks = messages[-1]["role"] == "user"
            options: dict[str, Any] = {"add_generation_prompt": asks, "enable_thinking": False}
            return str(self.tokeniser.apply_chat_template(messages, tokenize=False, **options))
        after = {"user": "\n\nSummary:\n", "assistant": self.tokeniser.eos_token or ""}
        return "".join(message["content"] + after[message["role"]] for message in messages)

    def _end_of_turn(self) -> int:
        """The first special token after a reply. In many models it is not `eos_token`."""
        turns = [{"role": "user", "content": "a"}, {"role": "assistant", "content": _MARKER}]
        [after] = self.subwords.split([self._render(turns).partition(_MARKER)[2]])
        end = next(
            (token for token in after if token in self._special), self.tokeniser.eos_token_id
        )
        if end is None:
            raise InputError(
                f"the tokeniser of '{self.tokeniser.name_or_path}' names no token that ends a "
                "reply, so the model cannot learn to stop. Give it an eos_token."
            )
        return int(end)
