"""The weights of a causal model in a folder: all of them, an adapter, or none beyond the base's."""

from pathlib import Path
from typing import Any

import peft
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from sumsift.models.causal.chat import Chat
from sumsift.models.causal.settings import CausalSettings
from sumsift.models.manifest import missing_file
from sumsift.models.saved import DECODING
from sumsift.networks.pretrained import load_model
from sumsift.networks.saving import save_pretrained
from sumsift.training.lora import add_adapter
from sumsift.training.settings import Lora

ADAPTER = "adapter.safetensors"


def base_of(settings: CausalSettings, folder: Path | None) -> str:
    """Where the whole model and its tokeniser are."""
    if folder and (folder / "config.json").exists():
        return str(folder)
    if folder and (folder / DECODING).exists():  # an export, whose base lacks what it has learnt
        raise missing_file(folder, "config.json")
    return settings.pretrained


def load(settings: CausalSettings, folder: Path | None, chat: Chat) -> Any:
    """The model without an adapter."""
    model = load_model(AutoModelForCausalLM, base_of(settings, folder))
    model.generation_config = chat.generation_config()
    return model


def load_merged(settings: CausalSettings, folder: Path, chat: Chat) -> Any:
    """A plain model, with any adapter added into its weights."""
    model = load(settings, folder, chat)
    if settings.lora and (folder / ADAPTER).exists():
        model = with_adapter(model, settings.lora, folder).merge_and_unload()
    return model.eval()


def with_adapter(model: Any, lora: Lora, saved: Path | None, seed: int = 0) -> Any:
    """PEFT's wrapper, with the adapter that is saved in this folder or else a new one."""
    wrapper = add_adapter(model, lora, seed)
    if saved and (saved / ADAPTER).exists():
        peft.set_peft_model_state_dict(wrapper, load_file(saved / ADAPTER))
    return wrapper


def save_adapter(wrapper: Any, folder: Path) -> None:
    weights = peft.get_peft_model_state_dict(wrapper, save_embedding_layers=False)
    save_file({name: tensor.cpu() for name, tensor in weights.items()}, folder / ADAPTER)


def save_whole(model: Any, chat: Chat, folder: Path) -> None:
    save_pretrained(folder, model, chat.tokeniser)
    (folder / ADAPTER).unlink(missing_ok=True)
