"""How likely a masked language model finds each token of a text, given the others."""

import math
from typing import Any

import torch
from transformers import AutoModelForMaskedLM

from sumsift.errors import InputError
from sumsift.evaluation.metrics.inference import Runner
from sumsift.evaluation.metrics.precision import Precision


class MaskedModel(Runner):
    def __init__(self, name: str, precision: Precision, max_tokens: int) -> None:
        super().__init__(AutoModelForMaskedLM, name, precision)
        self.limit = min(max_tokens, self.max_tokens)
        if self.tokeniser.mask_token_id is None or self.model.config.is_encoder_decoder:
            raise InputError(
                f"the model '{name}' is not an encoder with a mask token. Name one such as BERT."
            )

    def log_probabilities(self, text: str) -> list[float]:
        """One for each token that is not special. Only copies of this text share a batch."""
        [length] = self.lengths([text])
        if not length:
            return []
        special = self.tokeniser.num_special_tokens_to_add()
        # Equal parts, since a short last one would leave its tokens without context.
        part_length = math.ceil(length / math.ceil(length / (self.limit - special)))
        parts = self.tokeniser(
            text,
            truncation=True,
            max_length=part_length + special,
            return_overflowing_tokens=True,
            return_special_tokens_mask=True,
        )
        found = []
        for ids, is_special in zip(parts["input_ids"], parts["special_tokens_mask"], strict=True):
            tokens = torch.tensor(ids, device=self.model.device)
            positions = tokens.new_tensor([at for at, flag in enumerate(is_special) if not flag])
            for batch in positions.split(max(1, self.batch_tokens // len(ids))):
                found += self._unmask(tokens, batch)
        return found

    @torch.inference_mode()
    def _unmask(self, tokens: torch.Tensor, positions: torch.Tensor) -> list[float]:
        copies = torch.arange(len(positions), device=tokens.device)
        masked = tokens.repeat(len(positions), 1)  # copies × tokens
        masked[copies, positions] = self.tokeniser.mask_token_id

        def keep_masked(encoder: Any, given: Any, output: Any) -> None:
            output["last_hidden_state"] = output["last_hidden_state"][copies, positions, None]

        # Logits for the other positions would take most of the memory, and nothing reads them.
        with self.model.base_model.register_forward_hook(keep_masked):
            logits: torch.Tensor = self.model(input_ids=masked).logits[:, 0]  # copies × vocabulary
        return logits.float().log_softmax(-1)[copies, tokens[positions]].tolist()
