"""Text to a pretrained model's token ids, and back."""

import json
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property

import torch
from tokenizers import Tokenizer, models
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from sumsift.core.errors import InputError
from sumsift.networks.beginnings import Beginning, beginnings


class Subwords:
    """A tokeniser for users' text, in which the spelling of a special token is only text.

    Special tokens are added here: cutting inside the tokeniser would hide how much was cut.
    """

    def __init__(self, tokeniser: PreTrainedTokenizerBase) -> None:
        self.tokeniser = tokeniser
        self.backend: Tokenizer | None = getattr(tokeniser, "backend_tokenizer", None)
        added = tokeniser.added_tokens_decoder
        self._special = {*tokeniser.all_special_ids, *(n for n in added if added[n].special)}
        self._before, self._after = self._frame(text="a")
        self.summary_opening = self._frame(text_target="a")[0][:1]  # such as BART's <s>

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        encoded = self._for_text(
            list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(encoded["input_ids"])

    def split_with_special(self, text: str) -> list[int]:
        """The ids of a prefix or a template, where a special token's spelling means that token."""
        return list(self.tokeniser(text, add_special_tokens=False, verbose=False)["input_ids"])

    def join(self, ids: Sequence[int]) -> str:
        # The clean-up that T5's files ask for would turn "tablet 2 .5 mg" into "tablet 2.5 mg".
        text = self.tokeniser.decode(
            list(ids), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return str(text).strip()

    def without_special(self, ids: Sequence[int]) -> list[int]:
        return [token for token in ids if token not in self._special]

    def characters_per_token(self, texts: Sequence[str]) -> float:
        return sum(map(len, texts)) / max(1, sum(map(len, self.split(texts))))

    def room(self, limit: int) -> int:
        """The tokens of a source that the special tokens leave for text."""
        return limit - len(self._before) - len(self._after)

    def sources(
        self, documents: Sequence[str], prefix: str, limit: int
    ) -> tuple[list[list[int]], list[bool]]:
        """What the encoder reads of each document, and whether that is less than all of it."""
        room = self.room(limit)
        if room <= len(self.split_with_special(prefix.strip())):
            raise InputError(
                f"source_tokens is {limit}, which the prefix and the special tokens fill. Raise it."
            )
        starts = self.prefixed(documents, prefix, room)
        read = [self._before + start.tokens + self._after for start in starts]
        return read, [start.length > room for start in starts]

    def prefixed(self, documents: Sequence[str], prefix: str, count: int) -> list[Beginning[int]]:
        """The first tokens of each document behind the prefix, which may name special tokens."""
        named = [token for token in self.tokeniser.all_special_tokens if token in prefix]
        end = max((prefix.rindex(token) + len(token) for token in named), default=0)
        opening = self.split_with_special(prefix[:end])

        def split(texts: Sequence[str]) -> list[list[int]]:
            return [opening + ids for ids in self.split([prefix[end:] + text for text in texts])]

        return beginnings(split, documents, count)

    @cached_property
    def _for_text(self) -> PreTrainedTokenizerBase:
        """The tokeniser, or a copy of it in which no text matches a special token.

        `split_special_tokens` is not enough for T5 and its like: those tokens are also pieces of
        their Unigram model. A piece that starts with a space never matches.
        """
        if not (self.backend and isinstance(self.backend.model, models.Unigram)):
            return self.tokeniser
        unigram = json.loads(self.backend.to_str())["model"]
        pieces = [
            (f" {piece}" if number in self._special else piece, score)
            for number, (piece, score) in enumerate(unigram["vocab"])
        ]
        copy = deepcopy(self.tokeniser)
        model = models.Unigram(pieces, unigram["unk_id"], unigram["byte_fallback"])
        copy.backend_tokenizer.model = model
        return copy

    def _frame(
        self, *, text: str | None = None, text_target: str | None = None
    ) -> tuple[list[int], list[int]]:
        """The special tokens that the tokeniser puts before and after a text."""
        encoded = self.tokeniser(text, text_target=text_target, return_special_tokens_mask=True)
        ids, added = encoded["input_ids"], encoded["special_tokens_mask"]
        return ids[: added.index(0)], ids[len(ids) - added[::-1].index(0) :]


def padded(
    rows: Sequence[Sequence[int]], fill: int, device: torch.device, *, left: bool = False
) -> tuple[Tensor, Tensor]:
    """Ids [rows, longest], filled on the right or on the left, and where they are real."""
    lengths = torch.tensor([len(row) for row in rows])
    real = torch.arange(max(map(len, rows))) < lengths[:, None]
    real = real.flip(1) if left else real
    ids = torch.full(real.shape, fill)
    ids[real] = ids.new_tensor([token for row in rows for token in row])
    return ids.to(device), real.to(device)
