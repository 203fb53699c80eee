"""A saved model: the files of `save_pretrained`, and one more with what sumsift needs besides."""

from dataclasses import asdict, dataclass
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM, PreTrainedModel

from sumsift.models.decoding import Decode
from sumsift.models.saved import reading, write_fields
from sumsift.models.seq2seq.generation import decoding_config
from sumsift.models.seq2seq.subwords import Subwords
from sumsift.pretrained import _quiet, load_model, load_tokeniser

TEXT_CONFIG = "sumsift.json"


@dataclass(frozen=True)
class TextConfig:
    prefix: str
    source_tokens: int
    summary_tokens: int  # where training cuts a summary
    min_tokens: int  # the defaults for decoding
    max_tokens: int


def load(name_or_folder: str) -> tuple[PreTrainedModel, Subwords]:
    model = load_model(AutoModelForSeq2SeqLM, name_or_folder)
    return model, Subwords(load_tokeniser(name_or_folder))


def positions(model: PreTrainedModel) -> int | None:
    """The longest sequence that the model can take. Relative positions, as in T5, set no limit."""
    return getattr(model.config, "max_position_embeddings", None)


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
    for how_it_was_loaded in ("is_local", "local_files_only"):
        tokeniser.init_kwargs.pop(how_it_was_loaded, None)
    with _quiet():
        model.save_pretrained(folder)
        tokeniser.save_pretrained(folder)
    write_fields(folder / TEXT_CONFIG, seq2seq=asdict(text_config))
