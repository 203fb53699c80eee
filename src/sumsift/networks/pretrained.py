"""Pretrained models, named by their hub name or by a folder."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field, PlainSerializer, SerializationInfo, ValidationInfo

from sumsift.core.components import AsIdentity
from sumsift.core.errors import InputError, UnavailableError
from sumsift.core.files import expand_user

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

_ADAPTER = "adapter_config.json"
_CONVERTER = "SFconvertbot"  # the account of the hub's conversions to safetensors
_LOADING = Lock()  # while transformers loads a model, it patches classes that all threads share


def model_fingerprint(name_or_folder: str) -> str:
    """A folder's content digest, or the commit of a hub model. It names what would be loaded."""
    folder = _folder(name_or_folder)
    return _folder_digest(folder) if folder else _commit(name_or_folder)


def model_file(name_or_folder: str, file: str) -> Path | None:
    """One of the model's files, downloaded if need be. None if it has no such file."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    if folder := _folder(name_or_folder):
        return folder / file if (folder / file).is_file() else None
    commit = _commit(name_or_folder)
    if cached := try_to_load_from_cache(name_or_folder, file, revision=commit):
        return Path(cached) if isinstance(cached, str) else None  # else it is known to be missing
    try:
        return Path(hf_hub_download(name_or_folder, file, revision=commit))
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # as in _load
        raise _unavailable(name_or_folder, error) from error


def model_config(name_or_folder: str) -> dict[str, Any]:
    """Its config.json, read without importing transformers."""
    if not (file := model_file(name_or_folder, "config.json")):
        raise _without_config(name_or_folder)
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise _unavailable(name_or_folder, "its config.json is damaged") from error


def load_tokeniser(name_or_folder: str, **options: Any) -> "PreTrainedTokenizerBase":
    from transformers import AutoTokenizer

    # Even for a cached commit, transformers would ask the hub for a list of chat templates.
    options["local_files_only"] = _is_cached(
        name_or_folder, "tokenizer.json", "tokenizer_config.json"
    )
    tokeniser: PreTrainedTokenizerBase = _load(AutoTokenizer, name_or_folder, **options)
    # Where the files are missing, transformers makes up a tokeniser that knows no word.
    if len(tokeniser) <= len(tokeniser.added_tokens_decoder) + 1:
        raise _unavailable(name_or_folder, "it has no tokeniser")
    return tokeniser


def load_model(auto_class: Any, name_or_folder: str, **options: Any) -> "PreTrainedModel":
    """The model as `auto_class`, such as `AutoModelForSeq2SeqLM`: on the CPU, dropout off.

    `options` go to `from_pretrained`. Weights are float32, whatever they were saved as.
    """
    options = {"dtype": "float32", **options, "use_safetensors": True, "output_loading_info": True}
    options["use_kernels"] = False  # they are native code, fetched from the hub
    # Even for a cached commit, transformers would ask the hub whether it has a PEFT adapter.
    writes = auto_class.__name__.endswith(("Seq2SeqLM", "CausalLM"))
    options["local_files_only"] = _is_cached(
        name_or_folder, "model.safetensors", "generation_config.json" if writes else "config.json"
    )
    options["adapter_kwargs"] = {"local_files_only": True}
    loaded: tuple[PreTrainedModel, dict[str, Any]] = _load(auto_class, name_or_folder, **options)
    model, report = loaded
    # A missing layer would be filled with random weights, and its output would look like scores.
    if missing := sorted(key for key in report["missing_keys"] if not _is_computed(model, key)):
        raise InputError(
            f"the model '{name_or_folder}' has no weights for {missing[0]}. "
            f"Name one that was trained as a {type(model).__name__}."
        )
    return model


def _is_cached(name: str, file: str, optional_file: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    if _folder(name):
        return False
    cached = partial(try_to_load_from_cache, name, revision=_commit(name))
    # For a file that the model is known to lack, the cache gives a marker and not None.
    return isinstance(cached(file), str) and bool(cached(optional_file))


def _is_computed(model: "PreTrainedModel", key: str) -> bool:
    """Pegasus and Marian compute their positions, and so store none."""
    return "Sinusoidal" in type(model.get_submodule(key.rpartition(".")[0])).__name__


def _load(auto_class: Any, name: str, **options: Any) -> Any:
    folder = _folder(name)
    revision = None if folder else _commit(name)
    try:
        if revision and options.get("use_safetensors"):
            revision = _with_safetensors(name, revision)
        with _LOADING, quiet():
            return auto_class.from_pretrained(
                folder or name, revision=revision, trust_remote_code=False, **options
            )
    except Exception as error:  # each file format and each transport has errors of its own
        raise _unavailable(name, error) from error


def _with_safetensors(name: str, commit: str) -> str:
    """The commit, or if it has only pickled weights, the hub's own conversion of it.

    Transformers looks for that only on `main`, and may send the user's token to a converter.
    """
    from huggingface_hub import HfApi, try_to_load_from_cache

    files = ["model.safetensors", "model.safetensors.index.json"]
    if any(isinstance(try_to_load_from_cache(name, f, revision=commit), str) for f in files):
        return commit
    hub = HfApi()
    if any(hub.file_exists(name, file, revision=commit) for file in files):
        return commit
    for change in hub.get_repo_discussions(name, author=_CONVERTER, discussion_type="pull_request"):
        commits = [c.commit_id for c in hub.list_repo_commits(name, revision=change.git_reference)]
        if change.author == _CONVERTER and commits[1:2] == [commit]:
            return str(commits[0])
    return commit


@contextmanager
def quiet() -> Iterator[None]:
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


def _without_config(name: str) -> InputError:
    from huggingface_hub import file_exists

    folder = _folder(name)
    if not ((folder / _ADAPTER).is_file() if folder else file_exists(name, _ADAPTER)):
        return _unavailable(name, "it has no config.json")
    return InputError(
        f"'{name}' holds only a LoRA adapter, and sumsift needs a whole model. Merge it into its "
        f"base with peft.AutoPeftModel.from_pretrained({name!r}).merge_and_unload()"
        ".save_pretrained('merged'), save the base's tokeniser there too, and name that folder."
    )


def _unavailable(name: str, reason: object) -> InputError:
    from huggingface_hub.errors import GatedRepoError

    first_line = str(reason).strip().partition("\n")[0].rstrip(".")
    if any(isinstance(error, GatedRepoError) for error in _causes(reason)):
        return InputError(
            f"the model '{name}' is gated. Accept its terms on its page at Hugging Face, then log "
            "in with `hf auth login`, or set HF_TOKEN."
        )
    if any(map(_is_transient, _causes(reason))):
        return UnavailableError(
            f"cannot download the model '{name}': {first_line}. Check the network, and try again."
        )
    return InputError(
        f"cannot load the model '{name}': {first_line}. Give the name of a Hugging Face model that "
        "this machine can reach, or a folder with its config, tokeniser and safetensors weights."
    )


def _causes(error: object) -> Iterator[BaseException]:
    """The error, and those that led to it."""
    while isinstance(error, BaseException):
        yield error
        error = error.__cause__ or error.__context__


def _is_transient(error: BaseException) -> bool:
    """Whether it is a broken connection or a busy server."""
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    status = getattr(getattr(error, "response", None), "status_code", 0)
    if isinstance(error, httpx.TransportError) or status in (408, 429) or status >= 500:
        return True
    return str(error).startswith("Consistency check failed")  # the hub's words for a short file


def _folder(name: str) -> Path | None:
    path = expand_user(name)
    return path if path.is_dir() else None


def _commit(name: str) -> str:
    """The cached commit if there is one, so that a push to the hub outdates no result."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    if name.startswith((".", "~")) or Path(name).is_absolute():
        raise _unavailable(name, "there is no such folder")
    try:
        cached = try_to_load_from_cache(name, "config.json")
        config = cached if isinstance(cached, str) else hf_hub_download(name, "config.json")
    except RemoteEntryNotFoundError:
        raise _without_config(name) from None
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
