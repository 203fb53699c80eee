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

from sumsift.errors import InputError
from sumsift.models.base import Model, Summariser
from sumsift.models.decoding import Decode
from sumsift.plugins import source_of
from sumsift.settings import first_problem

FORMAT_VERSION = 1
MODEL, CODE, DECODING = "sumsift_model.json", "sumsift_model.py", "decoding.json"
COLUMNS = "columns.json"
FIX = "Name a folder that `sumsift export` wrote, or export the model again."

# The first release's kinds, each with the file that tells it where a folder has no MODEL.
_RELEASED_KINDS = {
    "lead": "lead.json",
    "seq2seq": "generation_config.json",
    "pointer_generator": "config.json",
}
_RELEASED_LENGTHS = {"seq2seq": "sumsift.json", "pointer_generator": "config.json"}

log = logging.getLogger(__name__)


def load_summariser(folder: Path) -> Summariser:
    model = saved_model(folder)
    return model.load(folder, device_for(model))


def device_for(model: Model) -> str:
    if not model.needs_device:
        return "cpu"
    from sumsift.models.device import choose_device

    return choose_device()


def save_kind(folder: Path, model: Model) -> None:
    """Name the kind of the model in `folder`. A user's own kind takes its source file along."""
    if model.kind in _RELEASED_KINDS:
        return  # one more file would change the artifact's digest, and so the keys that follow
    write_fields(folder / MODEL, model=model.model_dump(mode="json", exclude={"decode"}))
    if model.kind not in model.built_in and (source := _source_of(type(model).__module__)):
        (folder / CODE).write_bytes(source)


def saved_model(folder: Path) -> Model:
    """The settings of the model in `folder`, as far as loading it needs them."""
    if not (folder / MODEL).exists():
        for kind, name in _RELEASED_KINDS.items():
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
    """Make the copy in `folder` name its kind, and decode so in sumsift and in other tools."""
    write_fields(folder / DECODING, decode=decode.model_dump())
    model = saved_model(folder)
    model.export(folder, decode)
    if not (folder / MODEL).exists():
        write_fields(folder / MODEL, model={"kind": model.kind})
    for weights in folder.rglob("*.safetensors"):  # which that library writes for the owner alone
        shutil.copymode(folder / DECODING, weights)


def exported_decode(folder: Path) -> Decode:
    with reading(folder / DECODING) as fields:
        decode = Decode.model_validate(fields["decode"])
    if decode.min_tokens is not None or (folder / MODEL).exists():
        return decode
    # The first release took the least length from the model's files. Its exports still do.
    kind = saved_model(folder).kind
    if kind not in _RELEASED_LENGTHS:
        return decode
    with reading(folder / _RELEASED_LENGTHS[kind]) as fields:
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
    except OSError as error:
        missing = Path(error.filename or file).name
        raise InputError(f"{file.parent} has no readable {missing}. {FIX}") from error
    except (ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise InputError(f"the model in {file.parent} is damaged. {FIX}") from error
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
