"""A saved model: the files of `save_pretrained`, and one more with what sumsift needs besides."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn
from transformers import AutoModelForSeq2SeqLM, PreTrainedModel
from transformers.activations import NewGELUActivation

from sumsift.core.errors import InputError
from sumsift.models.decoding import Decode
from sumsift.models.generation import decoding_config
from sumsift.models.saved import reading, write_fields
from sumsift.models.seq2seq.settings import TEXT_CONFIG
from sumsift.networks.pretrained import load_model, load_tokeniser
from sumsift.networks.saving import save_pretrained
from sumsift.networks.subwords import Subwords
from sumsift.training.loop import CURVE


@dataclass(frozen=True)
class TextConfig:
    prefix: str
    source_tokens: int
    summary_tokens: int  # where training cuts a summary
    min_tokens: int  # of an untrained model, and in an export that does not name its kind
    max_tokens: int  # the default for decoding
    global_attention: bool = False  # on the first token, as LED needs


def load(name_or_folder: str, language: str | None = None) -> tuple[PreTrainedModel, Subwords]:
    model = load_model(AutoModelForSeq2SeqLM, name_or_folder)
    for name, module in model.named_modules():
        if name.endswith(".relative_attention_bias"):
            module.register_forward_hook(_heads_first)
    if language is None:
        return model, Subwords(load_tokeniser(name_or_folder))

    unknown = InputError(
        f"the model '{name_or_folder}' has no language '{language}'. Set `language` to a code "
        "from its model card, such as de_DE for mBART, or leave it out if it has none."
    )
    try:
        tokeniser = load_tokeniser(name_or_folder, src_lang=language, tgt_lang=language)
    except InputError as error:
        raise (unknown if isinstance(error.__cause__, KeyError) else error) from None
    codes = set(tokeniser("a", text_target="a")["labels"]) & set(tokeniser.all_special_ids)
    codes -= {tokeniser.bos_token_id, tokeniser.eos_token_id}
    if len(codes) != 1 or tokeniser.unk_token_id in codes:
        raise unknown
    subwords, config = Subwords(tokeniser), model.generation_config
    if subwords.summary_opening:
        config.forced_bos_token_id = codes.pop()
    else:  # the first mBART puts the code last, and its decoder starts from it
        config.decoder_start_token_id = codes.pop()
    return model, subwords


def _heads_first(module: nn.Module, inputs: object, bias: Tensor) -> Tensor:
    """T5 moves the heads of its position bias [queries, keys, heads] to the front. A GPU's fused
    attention takes the result only if it is contiguous, so lay the values out in that order.
    """
    return bias if bias.is_cpu else bias.movedim(-1, 0).contiguous().movedim(0, -1)


def fuse_activations(model: PreTrainedModel) -> None:
    """FLAN-T5's GELU is written as eight operations, for which PyTorch has one."""
    for name, module in list(model.named_modules()):
        if isinstance(module, NewGELUActivation):
            model.set_submodule(name, nn.GELU("tanh"))


def attend_globally(model: PreTrainedModel) -> None:
    """Without a global token, LED's encoder sees only a window around each position."""

    def mark_first(module: nn.Module, args: Any, options: dict[str, Any]) -> tuple[Any, Any]:
        mask = torch.zeros_like(options["input_ids"])
        mask[:, 0] = 1
        return args, options | {"global_attention_mask": mask}

    model.get_encoder().register_forward_pre_hook(mark_first, with_kwargs=True)


def positions(model: PreTrainedModel, side: Literal["encoder", "decoder"]) -> int | None:
    """The longest sequence that it can take. Relative positions, as in T5, set no limit."""
    shared = getattr(model.config, "max_position_embeddings", None)
    return getattr(model.config, f"max_{side}_position_embeddings", shared)


def is_untrained(folder: Path) -> bool:
    return (folder / CURVE).is_file() and (folder / CURVE).read_bytes() == b"[]"


def read_text_config(folder: Path) -> TextConfig:
    with reading(folder / TEXT_CONFIG) as fields:
        return TextConfig(**fields["seq2seq"])


def save(folder: Path, model: PreTrainedModel, subwords: Subwords, text_config: TextConfig) -> None:
    model.generation_config = decoding_config(
        model.generation_config, Decode(), text_config.min_tokens, text_config.max_tokens
    )
    tokeniser = subwords.tokeniser
    # So that a plain `truncation=True` cuts where training did.
    tokeniser.model_max_length, tokeniser.truncation_side = text_config.source_tokens, "right"
    save_pretrained(folder, model, tokeniser)
    write_fields(folder / TEXT_CONFIG, seq2seq=asdict(text_config))
