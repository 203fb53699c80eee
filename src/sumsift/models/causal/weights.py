"""The weights of a causal model in a folder: all of them, an adapter, or none beyond the base's."""

from pathlib import Path
from typing import Any

import peft
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from sumsift.errors import InputError
from sumsift.models.causal.chat import Chat
from sumsift.models.causal.model import Causal, Lora
from sumsift.pretrained import load_model, quiet

ADAPTER = "adapter.safetensors"


def base_of(settings: Causal, folder: Path | None) -> str:
    """Where the whole model and its tokeniser are."""
    return str(folder) if folder and (folder / "config.json").exists() else settings.pretrained


def load(settings: Causal, folder: Path | None, chat: Chat) -> Any:
    """The model without an adapter."""
    model = load_model(AutoModelForCausalLM, base_of(settings, folder))
    model.generation_config = chat.generation_config()
    return model


def load_merged(settings: Causal, folder: Path, chat: Chat) -> Any:
    """A plain model, with any adapter added into its weights."""
    model = load(settings, folder, chat)
    if settings.lora and (folder / ADAPTER).exists():
        model = add_adapter(model, settings.lora, folder).merge_and_unload()
    return model.eval()


def add_adapter(model: Any, lora: Lora, saved: Path | None) -> Any:
    """PEFT's wrapper. It changes `model` in place, and freezes all but the adapter."""
    config = peft.LoraConfig(
        r=lora.rank,
        lora_alpha=lora.alpha or 2 * lora.rank,
        target_modules=list(lora.modules) or "all-linear",
        # GPT-2 stores its matrices transposed.
        fan_in_fan_out=any(type(module).__name__ == "Conv1D" for module in model.modules()),
    )
    try:
        wrapper = peft.get_peft_model(model, config)
    except ValueError as error:
        reason = str(error).partition(". ")[0]
        raise InputError(f"lora.modules: {reason}. Name its linear layers, or none.") from None
    if saved and (saved / ADAPTER).exists():
        peft.set_peft_model_state_dict(wrapper, load_file(saved / ADAPTER))
    return wrapper


def save_adapter(wrapper: Any, folder: Path) -> None:
    weights = peft.get_peft_model_state_dict(wrapper, save_embedding_layers=False)
    save_file({name: tensor.cpu() for name, tensor in weights.items()}, folder / ADAPTER)


def save_whole(model: Any, chat: Chat, folder: Path) -> None:
    for how_it_was_loaded in ("is_local", "local_files_only"):
        chat.tokeniser.init_kwargs.pop(how_it_was_loaded, None)
    with quiet():
        model.save_pretrained(folder)
        chat.tokeniser.save_pretrained(folder)
    (folder / ADAPTER).unlink(missing_ok=True)
