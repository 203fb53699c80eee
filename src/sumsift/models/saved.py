"""A saved model of any kind: the file that names its kind, loading it, and exporting it."""

import hashlib
import json
import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationError
from safetensors import SafetensorError

from sumsift.core.errors import InputError
from sumsift.core.plugins import source_of
from sumsift.core.settings import first_problem
from sumsift.models.base import Model, Summariser
from sumsift.models.decoding import Decode
from sumsift.models.manifest import CARD, MANIFEST, check_files, file_digests, missing_file
from sumsift.training.settings import FineTuningSettings

FORMAT_VERSION = 2
MODEL, CODE, DECODING = "sumsift_model.json", "sumsift_model.py", "decoding.json"
COLUMNS, PASSAGES = "columns.json", "passages.json"
FIX = "Name a folder that `sumsift export` wrote, or export the model again."

# A folder of format 1 may have no MODEL. These files then tell its kind, and its lengths.
_KIND_FILES = {
    "lead": "lead.json",
    "seq2seq": "generation_config.json",
    "pointer_generator": "config.json",
}
_LENGTH_FILES = {"seq2seq": "sumsift.json", "pointer_generator": "config.json"}
_TRAIN_STATE = "sumsift_train.json"  # in format 1, `train` listed its folder's files here

log = logging.getLogger(__name__)


def load_summariser(folder: Path) -> Summariser:
    model = saved_model(folder)
    return model.load(folder, device_for(model))


def device_for(model: Model) -> str:
    if not model.needs_device:
        return "cpu"
    from sumsift.networks.device import choose_device

    return choose_device()


def save_kind(folder: Path, model: Model) -> None:
    """Name the kind of the model in `folder`. A user's own kind takes its source file along."""
    write_fields(folder / MODEL, model=model.model_dump(mode="json", exclude=model.unsaved))
    if model.kind not in model.built_in and (source := _source_of(type(model).__module__)):
        (folder / CODE).write_bytes(source)


def saved_model(folder: Path) -> Model:
    """The settings of the model in `folder`, as far as loading it needs them."""
    if not (folder / MODEL).exists():
        for kind, name in _KIND_FILES.items():
            if (folder / name).exists():
                return Model.model_validate(kind)
    with reading(folder / MODEL) as fields:
        settings = dict(fields["model"])
        module, _, name = settings["kind"].partition(":")
    if (folder / CODE).exists() and (folder / CODE).read_bytes() != _source_of(module):
        settings["kind"] = f"{_import_copy(folder / CODE)}:{name}"
    try:
        return Model.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{folder / MODEL}: {first_problem(error)[1]}") from None


def save_decode(folder: Path, decode: Decode) -> None:
    """Finish the export in `folder`: set how it decodes, in other tools too, and list its files."""
    model = saved_model(folder)
    model.export(folder, decode)
    write_fields(folder / MODEL, model=_exported_settings(folder, model))
    write_fields(folder / DECODING, decode=decode.model_dump())
    for weights in folder.rglob("*.safetensors"):  # which that library writes for the owner alone
        shutil.copymode(folder / DECODING, weights)
    write_fields(folder / MANIFEST, files=file_digests(folder))


def exported_decode(folder: Path) -> Decode:
    """How the export in `folder` decodes. It refuses one with a missing or a changed file."""
    if (folder / MANIFEST).exists():
        with reading(folder / MANIFEST) as fields:
            check_files(folder, dict(fields["files"]))
    with reading(folder / DECODING) as fields:
        decode = Decode.model_validate(fields["decode"])
        is_listed = fields["format_version"] > 1
    if not is_listed:
        _check_unlisted(folder)
        return _with_least_length(folder, decode)
    if not (folder / MANIFEST).exists():
        raise missing_file(folder, MANIFEST)
    return decode


def _exported_settings(folder: Path, model: Model) -> dict[str, Any]:
    if not (folder / MODEL).exists():
        return {"kind": model.kind}
    with reading(folder / MODEL) as fields:
        settings = dict(fields["model"])
    if isinstance(model, FineTuningSettings):
        settings["pretrained"] = "."  # the export holds all weights, and a base's path is private
    return settings


def _check_unlisted(folder: Path) -> None:
    """An export of format 1 has no manifest, but its files tell of some of the others."""
    needed = {MODEL} if (folder / COLUMNS).exists() else set()
    if (folder / _TRAIN_STATE).exists():
        with reading(folder / _TRAIN_STATE) as fields:
            needed |= set(fields["files"]) - {CARD, "report.html"}
    if (folder / MODEL).exists():
        with reading(folder / MODEL) as fields:
            if fields["model"].get("long_documents") == "passages":
                needed.add(PASSAGES)
            if fields["model"]["kind"] in ("causal", "seq2seq"):
                needed |= {"config.json", "generation_config.json", "tokenizer_config.json"}
    for name in sorted(needed):
        if not (folder / name).exists():
            raise missing_file(folder, name)


def _with_least_length(folder: Path, decode: Decode) -> Decode:
    """An export that does not name its kind takes its least length from the model's files."""
    if decode.min_tokens is not None or (folder / MODEL).exists():
        return decode
    kind = saved_model(folder).kind
    if kind not in _LENGTH_FILES:
        return decode
    with reading(folder / _LENGTH_FILES[kind]) as fields:
        fewest, _ = decode.lengths(fields[kind]["min_tokens"], fields[kind]["max_tokens"])
    return decode.model_copy(update={"min_tokens": fewest})


def trained_columns(folder: Path) -> dict[str, list[str]]:
    """Role → its names in the target's files. Older exports have none."""
    if not (folder / COLUMNS).exists():
        return {}
    with reading(folder / COLUMNS) as fields:
        return dict(fields["columns"])


def write_fields(file: Path, **fields: Any) -> None:
    file.write_bytes(json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=2).encode())


@contextmanager
def reading(file: Path) -> Iterator[dict[str, Any]]:
    """The fields of a model's JSON file. An error in the block means that the folder is damaged."""
    try:
        fields = json.loads(file.read_bytes())
        if (version := fields["format_version"]) <= FORMAT_VERSION:
            yield fields
            return
    except InputError:
        raise
    except OSError as error:
        missing = Path(error.filename or file).name
        raise InputError(f"{file.parent} has no readable {missing}. {FIX}") from error
    except (ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"the model in {file.parent} is damaged, as {file.name} shows. {FIX}"
        ) from error
    raise InputError(
        f"{file.parent} has model format {version}, and this sumsift reads up to "
        f"{FORMAT_VERSION}. Upgrade sumsift."
    )


def _source_of(module: str) -> bytes | None:
    """The file of an imported module. A script or a notebook has none that is safe to run again."""
    return source_of(module) if module != "__main__" and module in sys.modules else None


def _import_copy(file: Path) -> str:
    """Import it under a name of its own, which hides no other module, and leave no .pyc file."""
    source = file.read_bytes()
    name = f"sumsift_model_{hashlib.sha256(source).hexdigest()[:16]}"
    if name not in sys.modules:
        log.warning("This model is of a custom kind, so loading it runs the code in %s.", file)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            exec(compile(source, file, "exec"), vars(module))
        except Exception as error:  # the user's code may raise anything
            del sys.modules[name]
            raise InputError(f"cannot load {file}: {error}") from error
    return name
