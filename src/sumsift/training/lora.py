"""Training an adapter of low rank in place of a model's own weights."""

from collections.abc import Collection
from typing import Any

import peft
import torch
from torch import nn

from sumsift.core.errors import InputError
from sumsift.training.settings import Lora


def add_adapter(model: Any, lora: Lora, seed: int = 0, without: Collection[nn.Module] = ()) -> Any:
    """PEFT's wrapper. It changes `model` in place, and freezes all but the adapter."""
    config = peft.LoraConfig(
        r=lora.rank,
        lora_alpha=lora.alpha or 2 * lora.rank,
        target_modules=list(lora.modules) or "all-linear",
        exclude_modules=[name for name, it in model.named_modules() if it in without] or None,
        # GPT-2 stores its matrices transposed.
        fan_in_fan_out=any(type(module).__name__ == "Conv1D" for module in model.modules()),
    )
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)  # the same in every process
            return peft.get_peft_model(model, config)
    except ValueError as error:
        reason = str(error).partition(". ")[0]
        raise InputError(f"lora.modules: {reason}. Name its linear layers, or none.") from None
