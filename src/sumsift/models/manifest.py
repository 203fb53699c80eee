"""The list of an export's files with their digests, and checking a folder against it."""

from collections.abc import Mapping
from pathlib import Path

from sumsift.core.errors import InputError
from sumsift.core.files import cached_digest

MANIFEST, CARD = "sumsift_manifest.json", "README.md"

_FIX = "Copy the whole folder again, or export the model again."
# Loading would read these, so one that is left over from another export changes the summaries.
_READ_IF_PRESENT = (
    "adapter.safetensors",
    "adapter_config.json",
    "added_tokens.json",
    "chat_template.jinja",
    "model.safetensors",
    "passages.json",
    "reranking.json",
    "special_tokens_map.json",
    "sumsift_model.py",
)


def file_digests(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file by its relative path, without the card, which users may edit."""
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*")}
    return {
        name: cached_digest(file)
        for name, file in sorted(files.items())
        if file.is_file() and name not in (MANIFEST, CARD)
    }


def check_files(folder: Path, digests: Mapping[str, str]) -> None:
    """Refuse a folder that is not as it was exported. The user's own files do not matter."""
    for name in digests:
        if not (folder / name).is_file():
            raise missing_file(folder, name)
    for name in _READ_IF_PRESENT:
        if name not in digests and (folder / name).exists():
            raise InputError(
                f"{folder} holds {name}, which is no part of this export and would change its "
                "summaries. Move it away."
            )
    for name, digest in digests.items():
        if cached_digest(folder / name) != digest:
            raise InputError(f"{folder / name} has changed since it was exported. {_FIX}")


def missing_file(folder: Path, name: str) -> InputError:
    return InputError(f"{folder} lacks {name}, which the exported model needs. {_FIX}")
