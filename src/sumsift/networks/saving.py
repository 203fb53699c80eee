"""Writing a transformers model into a folder that other people and tools will read."""

import json
from pathlib import Path
from typing import Any

from sumsift.networks.pretrained import quiet

# What transformers remembers of where and how a model was loaded. Some of them are paths.
_LOADING_KEYS = ("name_or_path", "_file", "is_local", "local_files_only", "cache_dir")


def save_pretrained(folder: Path, model: Any, tokeniser: Any) -> None:
    with quiet():
        model.save_pretrained(folder)
        tokeniser.save_pretrained(folder)
    tidy_configs(folder)


def tidy_configs(folder: Path) -> None:
    """Remove local paths, and make a plain `decode` keep spaces as sumsift does."""
    for file in (folder / "config.json", folder / "tokenizer_config.json"):
        config = json.loads(file.read_bytes(), object_hook=_tidied)
        file.write_bytes(json.dumps(config, indent=2).encode() + b"\n")


def _tidied(config: dict[str, Any]) -> dict[str, Any]:
    if config.get("clean_up_tokenization_spaces"):
        config["clean_up_tokenization_spaces"] = False
    return {key: value for key, value in config.items() if not key.endswith(_LOADING_KEYS)}
