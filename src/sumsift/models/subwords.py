"""Text to a pretrained model's token ids, and back."""

from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from sumsift.errors import InputError


class Subwords:
    """Special tokens are added here: cutting inside the tokeniser would hide how much was cut."""

    def __init__(self, tokeniser: PreTrainedTokenizerBase) -> None:
        self.tokeniser = tokeniser
        self.backend: Tokenizer | None = getattr(tokeniser, "backend_tokenizer", None)
        self._special = set(tokeniser.all_special_ids)
        self._before, self._after = self._frame(text="a")
        self.summary_opening = self._frame(text_target="a")[0][:1]  # such as BART's <s>

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        encoded = self.tokeniser(list(texts), add_special_tokens=False, verbose=False)
        return list(encoded["input_ids"])

    def join(self, ids: Sequence[int]) -> str:
        return str(self.tokeniser.decode(list(ids), skip_special_tokens=True)).strip()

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
        if room <= len(self.split([prefix.strip()])[0]):
            raise InputError(
                f"source_tokens is {limit}, which the prefix and the special tokens fill. Raise it."
            )
        whole = self.split([prefix + document for document in documents])
        read = [self._before + ids[:room] + self._after for ids in whole]
        return read, [len(ids) > room for ids in whole]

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
