"""A conversation as a language model's token ids, through its chat template."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Self

from transformers import GenerationConfig, PreTrainedTokenizerBase
from transformers.models.auto import modeling_auto

from sumsift.core.errors import InputError
from sumsift.models.prompts import PLACEHOLDER, Message, Prompter
from sumsift.networks.beginnings import beginnings
from sumsift.networks.pretrained import load_tokeniser, model_config
from sumsift.networks.subwords import Subwords

USUAL_SOURCE_TOKENS = 2048
_MARKER = "SUMSIFTSUMMARY"
_BREAK = "\ud800"  # between parts that are tokenised apart; no valid text holds a lone surrogate
_DATE = date(2024, 7, 26)  # what Llama's template says where it has no clock
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_OPEN_THOUGHT = re.compile(r"<([\w:]*(?:think|thought|reason)\w*)>\s*\Z")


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
        template = ""
        if tokeniser.chat_template:
            template = tokeniser.chat_template = _with_fixed_date(tokeniser.get_chat_template())
        added = tokeniser.added_tokens_decoder.items()
        self._special = {number for number, token in added if token.special}
        # Some templates mark turns or thoughts with added tokens that are not flagged as special.
        marks = [t.content for _, t in added if t.special or t.content in template]
        marks = [mark for mark in marks if len(mark.strip()) > 1]
        self._spelt = re.compile("|".join(map(re.escape, marks)) or "(?!)")

        question = {"role": "user", "content": "a"}
        answered = self._render([question, {"role": "assistant", "content": _MARKER}])
        before, _, after = answered.partition(_MARKER)
        self._reply_opening = self._opening(self._render([question]), before)
        self.end = self._end_of_turn(after)

    @classmethod
    def load(cls, name_or_folder: str) -> Self:
        config = model_config(name_or_folder)
        config = config.get("text_config") or config
        context = config.get("max_position_embeddings") or config.get("n_positions")
        return cls(load_tokeniser(name_or_folder), context)

    def prompt_ids(self, messages: list[Message]) -> list[int]:
        return self._split([self._prompt(messages)])[0]

    def template(self, instruction: str) -> str:
        """The whole prompt, without examples, with a placeholder for the document."""
        return self._prompt(Prompter(instruction).messages(PLACEHOLDER, [])).replace(_BREAK, "")

    def size(self, messages: list[Message], exact_to: int = USUAL_SOURCE_TOKENS) -> int:
        """The prompt's tokens. For a very long prompt with more than `exact_to`, an estimate."""
        return beginnings(self._split, [self._prompt(messages)], exact_to)[0].length

    def label_ids(self, summary: str) -> list[int]:
        return [*self.subwords.split([summary])[0], self.end]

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

    def _prompt(self, messages: list[Message]) -> str:
        inert = [message | {"content": self._inert(message["content"])} for message in messages]
        return self._render(inert) + self._reply_opening

    def _inert(self, text: str) -> str:
        """The text with a break in each special token that it spells, so that none ends a turn."""
        return self._spelt.sub(lambda found: found[0][0] + _BREAK + found[0][1:], text)

    def _split(self, prompts: Sequence[str]) -> list[list[int]]:
        is_plain = not self.tokeniser.chat_template  # a template writes its own special tokens
        rows = []
        for first, *others in (prompt.split(_BREAK) for prompt in prompts):
            ids = self.tokeniser(first, add_special_tokens=is_plain, verbose=False)["input_ids"]
            for part in others:
                ids += self.subwords.split_with_special(part)
            rows.append(ids)
        return rows

    def _render(self, messages: list[Message]) -> str:
        if self.tokeniser.chat_template:
            asks = messages[-1]["role"] == "user"
            options: dict[str, Any] = {"add_generation_prompt": asks, "enable_thinking": False}
            return str(self.tokeniser.apply_chat_template(messages, tokenize=False, **options))
        after = {"user": "\n\nSummary:\n", "assistant": self.tokeniser.eos_token or ""}
        return "".join(message["content"] + after[message["role"]] for message in messages)

    def _opening(self, asked: str, before_reply: str) -> str:
        """What leads from the template's prompt to the reply itself, past any reasoning."""
        if thought := _OPEN_THOUGHT.search(asked):
            return f"\n</{thought[1]}>\n\n"
        # Where reasoning has a channel of its own, special tokens open the one for answers.
        rest = before_reply[len(asked) :] if before_reply.startswith(asked) else ""
        return rest if self._special.intersection(self.subwords.split_with_special(rest)) else ""

    def _end_of_turn(self, after_reply: str) -> int:
        """The first special token after a reply. In many models it is not `eos_token`."""
        after = self.subwords.split_with_special(after_reply)
        end = next(
            (token for token in after if token in self._special), self.tokeniser.eos_token_id
        )
        if end is None:
            raise InputError(
                f"the tokeniser of '{self.tokeniser.name_or_path}' names no token that ends a "
                "reply, so the model cannot learn to stop. Give it an eos_token."
            )
        return int(end)


def _with_fixed_date(template: str) -> str:
    """The template without today's date, which would give another prompt each day."""
    return _ASKS_THE_DATE.sub(lambda call: call[1] + _DATE.strftime(call[2]) + call[1], template)
