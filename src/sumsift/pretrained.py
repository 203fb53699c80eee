"""Pretrained models, named by their hub name or by a folder."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field, PlainSerializer, SerializationInfo, ValidationInfo

from sumsift.components import AsIdentity
from sumsift.corpus.discovery.files import expand_user
from sumsift.errors import InputError

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase


def model_fingerprint(name_or_folder: str) -> str:
    """A folder's content digest, or the commit of a hub model. It names what would be loaded."""
    folder = _folder(name_or_folder)
    return _folder_digest(folder) if folder else _commit(name_or_folder)


def load_tokeniser(name_or_folder: str) -> "PreTrainedTokenizerBase":
    from transformers import AutoTokenizer

    tokeniser: PreTrainedTokenizerBase = _load(AutoTokenizer, name_or_folder)
    # Where the files are missing, transformers makes up a tokeniser that knows no word.
    if len(tokeniser) <= len(tokeniser.added_tokens_decoder) + 1:
        raise _unavailable(name_or_folder, "it has no tokeniser")
    return tokeniser


def load_model(auto_class: Any, name_or_folder: str, **options: Any) -> "PreTrainedModel":
    """The model as `auto_class`, such as `AutoModelForSeq2SeqLM`: on the CPU, dropout off.

    `options` go to `from_pretrained`. Weights are float32, whatever they were saved as.
    """
    options = {"dtype": "float32", **options, "use_safetensors": True, "output_loading_info": True}
    loaded: tuple[PreTrainedModel, dict[str, Any]] = _load(auto_class, name_or_folder, **options)
    model, report = loaded
    # A missing layer would be filled with random weights, and its output would look like scores.
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"the model '{name_or_folder}' has no weights for {missing[0]}. "
            f"Name one that was trained as a {type(model).__name__}."
        )
    return model


def _load(auto_class: Any, name: str, **options: Any) -> Any:
    folder = _folder(name)
    revision = None if folder else _commit(name)
    try:
        with _quiet():
            return auto_class.from_pretrained(
                folder or name, revision=revision, trust_remote_code=False, **options
            )
    except Exception as error:  # each file format and each transport has errors of its own
        raise _unavailable(name, error) from error


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _unavailable(name: str, reason: object) -> InputError:
    first_line = str(reason).strip().partition("\n")[0].rstrip(".")
    return InputError(
        f"cannot load the model '{name}': {first_line}. Give the name of a Hugging Face model that "
        "this machine can reach, or a folder with its config, tokeniser and safetensors weights."
    )


def _folder(name: str) -> Path | None:
    path = expand_user(name)
    return path if path.is_dir() else None


def _commit(name: str) -> str:
    """The cached commit if there is one, so that a push to the hub outdates no result."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if name.startswith((".", "~")) or Path(name).is_absolute():
        raise _unavailable(name, "there is no such folder")
    try:
        cached = try_to_load_from_cache(name, "config.json")
        config = cached if isinstance(cached, str) else hf_hub_download(name, "config.json")
    except Exception as error:  # as in _load
        raise _unavailable(name, error) from error
    return Path(config).parent.name


def _folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.rglob("*")):
        place = file.relative_to(folder)
        if file.is_file() and not any(part.startswith(".") for part in place.parts):
            status = file.stat()
            content = _file_digest(file.resolve(), status.st_size, status.st_ctime_ns)
            digest.update(f"{place.as_posix()}\0{content}\0".encode())
    return digest.hexdigest()


@cache
def _file_digest(file: Path, size: int, changed: int) -> str:
    """Remembered while the file stays as it is: many stages name the same gigabytes."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _beside_experiment(name: str, info: ValidationInfo) -> str:
    if folder := (info.context or {}).get("folder"):
        path = Path(folder) / expand_user(name)
        if path.is_dir():
            return str(path.resolve())
    return name


def _name_or_fingerprint(name: str, info: SerializationInfo) -> str:
    if isinstance(info.context, AsIdentity):
        try:
            return model_fingerprint(name)
        except InputError as mistake:
            info.context.mistakes.append(mistake)
    return name


ModelName = Annotated[
    str,
    Field(min_length=1),
    AfterValidator(_beside_experiment),
    PlainSerializer(_name_or_fingerprint),
]
"""A setting that names a model. Its identity is its content, never where it lies."""
