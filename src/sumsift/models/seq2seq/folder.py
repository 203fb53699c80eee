"""A saved model: the files of `save_pretrained`, and one more with what sumsift needs besides."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM, PreTrainedModel

from sumsift.errors import InputError
from sumsift.models.decoding import Decode
from sumsift.models.seq2seq.generation import decoding_config
from sumsift.models.seq2seq.subwords import Subwords
from sumsift.pretrained import _quiet, load_model, load_tokeniser

PROFILE = "sumsift.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Profile:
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


def read_profile(folder: Path) -> Profile:
    fix = "Name a folder that `sumsift export` wrote, or export the model again."
    try:
        fields = json.loads((folder / PROFILE).read_bytes())
        if (version := fields["format_version"]) <= FORMAT_VERSION:
            return Profile(**fields["seq2seq"])
    except OSError as error:
        raise InputError(f"{folder} has no readable {PROFILE}. {fix}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / PROFILE} is damaged. {fix}") from error
    raise InputError(
        f"{folder} has model format {version}, and this sumsift reads up to {FORMAT_VERSION}. "
        "Upgrade sumsift."
    )


def save(folder: Path, model: PreTrainedModel, subwords: Subwords, profile: Profile) -> None:
    model.generation_config = decoding_config(
        model.generation_config, Decode(), profile.min_tokens, profile.max_tokens
    )
    tokeniser = subwords.tokeniser
    # So that a plain `truncation=True` cuts where training did.
    tokeniser.model_max_length, tokeniser.truncation_side = profile.source_tokens, "right"
    for how_it_was_loaded in ("is_local", "local_files_only"):
        tokeniser.init_kwargs.pop(how_it_was_loaded, None)
    with _quiet():
        model.save_pretrained(folder)
        tokeniser.save_pretrained(folder)
    fields = {"format_version": FORMAT_VERSION, "seq2seq": asdict(profile)}
    (folder / PROFILE).write_bytes(json.dumps(fields, indent=2).encode())
