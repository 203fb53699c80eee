"""Fluency as pseudo-log-likelihood (Salazar et al. 2020)."""

import math
from typing import Any, ClassVar

import polars as pl
from pydantic import Field

from sumsift.core import progress
from sumsift.core.errors import InputError
from sumsift.evaluation.metric import Metric, spread, with_words
from sumsift.evaluation.metrics.inference import InferenceModel, Precision
from sumsift.networks.pretrained import ModelName


class Pll(Metric):
    """The mean log-probability of a summary's tokens, each masked in turn."""

    model: ModelName = "google-bert/bert-base-cased"
    max_tokens: int = Field(512, ge=8)
    """A longer summary is read in equal parts. Never more than the model takes."""

    precision: Precision = "float32"

    version: ClassVar[int] = 2
    version_note: ClassVar[str] = "sentence tags are no words"
    needs_document: ClassVar[bool] = False

    def columns(self) -> list[str]:
        return ["pll"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        model = MaskedModel(self.model, self.precision, self.max_tokens)
        texts = with_words(rows, "prediction", separator=" ")
        means = []
        with progress.bar("rows", texts.height) as advance:
            for text in texts["prediction"]:
                found = model.log_probabilities(text)
                means.append(sum(found) / len(found) if found else None)
                advance(1)
        return spread(pl.DataFrame([texts["row"], pl.Series("pll", means, pl.Float64)]), rows)


class MaskedModel(InferenceModel):
    """A masked language model, which gives the probability of a token given all the others."""

    auto_class = "AutoModelForMaskedLM"

    def __init__(self, name: str, precision: Precision, max_tokens: int) -> None:
        super().__init__(name, precision)
        self.limit = min(max_tokens, self.max_tokens)
        if self.tokeniser.mask_token_id is None or self.model.config.is_encoder_decoder:
            raise InputError(
                f"the model '{name}' is not an encoder with a mask token. Name one such as BERT."
            )

    def log_probabilities(self, text: str) -> list[float]:
        """The log-probability of each ordinary token. Only copies of this text share a batch."""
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
            positions = [at for at, flag in enumerate(is_special) if not flag]
            size = max(1, self.batch_tokens // len(ids))
            for start in range(0, len(positions), size):
                found += self._masked_at(ids, positions[start : start + size])
        return found

    def _masked_at(self, ids: list[int], positions: list[int]) -> list[float]:
        import torch

        tokens, copies = torch.tensor(ids, device=self.model.device), list(range(len(positions)))
        masked = tokens.repeat(len(positions), 1)  # copies × tokens
        masked[copies, positions] = self.tokeniser.mask_token_id

        def keep_masked(encoder: Any, given: Any, output: Any) -> None:
            output["last_hidden_state"] = output["last_hidden_state"][copies, positions, None]

        # Logits for the other positions would take most of the memory, and nothing reads them.
        with self.model.base_model.register_forward_hook(keep_masked):
            logits: torch.Tensor = self.model(input_ids=masked).logits[:, 0]  # copies × vocabulary
        return logits.float().log_softmax(-1)[copies, tokens[positions]].tolist()
