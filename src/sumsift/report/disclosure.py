"""What a model card may say of a model's settings, and must say of its licence."""

import re
from pathlib import Path
from typing import Any

_WITHHELD = "(left out: it may name a file)"
_PROSE = ("prompt", "prefix", "template")  # the settings that a model reads as text
_LIKE_A_PATH = re.compile(r"[/\\]|^[~.]|\.[^\W\d]\w*$")
_LICENCE = re.compile(r"[\w .+-]{1,60}")


def without_paths(value: Any, key: str = "", of_plugin: bool = False) -> Any:
    """Dumped settings without the texts that may name a file or a folder."""
    if isinstance(value, dict):
        if isinstance(kind := value.get("kind"), str) and ":" in kind:
            value, of_plugin = value | {"kind": kind.partition(":")[2]}, True
        return {name: without_paths(item, name, of_plugin) for name, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item, key, of_plugin) for item in value]
    if not isinstance(value, str) or key in ("kind", *_PROSE):
        return value
    # Any text in a plug-in's settings may be a file's name.
    may_be_a_path = of_plugin or key == "pretrained" or _LIKE_A_PATH.search(value)
    return _WITHHELD if may_be_a_path and not _downloaded(value, "config.json") else value


def about_licence(pretrained: str) -> str:
    """A sentence in Markdown with the pretrained model's licence, or with where to look for it."""
    if _downloaded(pretrained, "config.json"):
        origin, card = f"`{pretrained}`", _downloaded(pretrained, "README.md")
        place = f"at <https://huggingface.co/{pretrained}>"
    else:
        origin, card = "a pretrained model", Path(pretrained, "README.md")
        place = "where that model came from"
    if card and (licence := _licence_in(card)):
        return f"It is made from {origin}, whose licence is `{licence}`. That still applies."
    return f"It is made from {origin}, whose licence still applies. Look for it {place}."


def _downloaded(name: str, file: str) -> Path | None:
    """A file of a hub model in this machine's cache. Its name alone could be a folder's."""
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, file)
    except ValueError:  # no model can have that name
        return None
    return Path(cached) if isinstance(cached, str) else None


def _licence_in(card: Path) -> str | None:
    """The licence that a model's own card states."""
    from huggingface_hub import metadata_load

    try:
        stated = metadata_load(card) or {}
    except Exception:  # no export fails because another's card is missing or damaged
        return None
    licence = stated.get("license_name") or stated.get("license")
    is_named = isinstance(licence, str) and licence != "other" and _LICENCE.fullmatch(licence)
    return licence if is_named else None
