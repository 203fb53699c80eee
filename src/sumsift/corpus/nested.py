"""Text within nested values: lists, dotted paths, the turns of a dialogue, and chat messages."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from sumsift.corpus.names import plain
from sumsift.corpus.readers.base import NESTED, TEXTS, as_text, to_text, warn_once

_SPEAKER_KEYS = (
    "speaker",
    "role",
    "from",
    "name",
    "author",
    "speaker_name",
    "speaker_id",
    "user",
    "character",
    "participant",
)
_TEXT_KEYS = ("text", "content", "value", "utterance", "message", "body")
_USERS = ("user", "human", "prompter")
_ASSISTANTS = ("assistant", "gpt", "model", "bot", "chatbot", "ai")
_SYSTEMS = ("system", "developer")

LIST_START = r"""^\s*\[\s*(?:['"{\]]|None,|null,)"""
_LIST_WITHIN = re.compile(r"""\[\{?['"]""")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_ITEM_END = re.compile(rf"""({_QUOTED}|\}})(\s+(?=['"{{]))?""", re.DOTALL)

Turn = tuple[str, str]  # the speaker, who may be "", and the text


def values_of(column: pl.Series) -> list[Any]:
    """The cells as Python's values. Text that spells a list or an object becomes one."""
    cells = as_text(column).to_list()
    if column.dtype.is_nested():
        return [_json_or_text(cell) for cell in cells]
    return [parsed(cell) for cell in cells]


def column_of(values: Sequence[Any]) -> pl.Series:
    """A column of texts, of lists of texts, or else of nested values."""
    if not any(isinstance(value, list | dict) for value in values):
        return pl.Series([to_text(value) for value in values], dtype=pl.String)
    if all(map(is_flat, values)):
        lists = (v if v is None or isinstance(v, list) else [v] for v in values)
        return pl.Series([v and [to_text(item) for item in v] for v in lists], dtype=TEXTS)
    texts = pl.Series("json", [to_text(value) for value in values], pl.String)
    return texts.to_frame().to_struct().cast(NESTED)


def is_flat(value: Any) -> bool:
    """Whether it is a plain value, or a list of such."""
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, list | dict) for item in items)


def parsed(cell: str | None) -> Any:
    """The list or object that a cell spells as JSON, Python or NumPy does. Or else the cell."""
    if not cell or not cell.lstrip().startswith(("[", "{")):
        return cell
    if (value := _json_or_text(cell)) is not cell:
        return value
    # NumPy writes no commas, and Python would take 'a' 'b' for the one text 'ab'.
    source = _ITEM_END.sub(lambda item: item[1] + ("," if item[2] else ""), cell.strip())
    try:
        with warnings.catch_warnings(action="ignore"):  # of an unknown escape
            text = json.dumps(ast.literal_eval(source), ensure_ascii=False)
        return json.loads(text.encode())
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return cell


def with_lists(column: pl.Series) -> pl.Series:
    """A column of text, in which each cell that spells a list of texts or of turns is that list."""
    if column.dtype != pl.String or not column.str.contains(LIST_START).any():
        return column

    def as_list(cell: str | None) -> Any:
        value = parsed(cell)
        if isinstance(value, list) and all(isinstance(item, str | None) for item in value):
            return [item for item in value if item is not None]
        return value if turns_of(value) else cell

    values = [as_list(cell) for cell in column]
    unread = (value for value in values if isinstance(value, str) and _LIST_WITHIN.search(value))
    if any(isinstance(value, list) for value in values) and any(unread):
        warn_once(
            f"The column '{column.name}' holds lists, but some of its cells are not a valid list "
            "and are read as they stand. Check them for stray characters, such as no-break spaces."
        )
    return column_of(values).alias(column.name)


def at_path(frame: pl.DataFrame, path: str) -> pl.Series | None:
    """The values at a path such as `data.text` or `choices.0.text`, if its column is there."""
    roots = (name for name in frame.columns if path.startswith(f"{name}."))
    if (root := max(roots, key=len, default=None)) is None:
        return None
    values = values_of(frame[root])
    for step in path[len(root) + 1 :].split("."):
        values = [_step(value, step) for value in values]
    return column_of(values).alias(path)


def text_paths(value: Any, path: str) -> Iterator[str]:
    """The dotted paths to the texts within a value."""
    if isinstance(value, str):
        yield path
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from text_paths(inner, f"{path}.{key}")
    elif isinstance(value, list) and value:
        yield from text_paths(value[0], path)


def turns_of(value: Any) -> list[Turn] | None:
    """The turns, if the value is a list of objects that each have a text."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return None
    turns = []
    for item in value:
        fields = {key.lower(): field for key, field in item.items() if field is not None}
        speaker = next((fields[key] for key in _SPEAKER_KEYS if key in fields), "")
        text = next((fields[key] for key in _TEXT_KEYS if key in fields), None)
        if isinstance(text, list):  # OpenAI's content may be parts, some of which are text
            parts = (part.get("text") if isinstance(part, dict) else part for part in text)
            text = "\n".join(part for part in parts if isinstance(part, str))
        if text is None and plain(str(speaker)) in _ASSISTANTS:  # it only called a tool
            continue
        has_text_key = any(key.lower() in _TEXT_KEYS for key in item)
        if not has_text_key or isinstance(text, dict) or isinstance(speaker, dict | list):
            return None
        turns.append((str(speaker), to_text(text) or ""))
    return turns


def is_chat(turns: Sequence[Turn]) -> bool:
    """Whether a speaker is called the user, as in data for tuning a model."""
    return any(plain(speaker) in _USERS for speaker, _ in turns)


def split_chat(turns: list[Turn]) -> tuple[list[Turn], list[Turn]]:
    """The prompt, and the assistant's closing answer if there is one."""
    is_answered = bool(turns) and plain(turns[-1][0]) in _ASSISTANTS
    return (turns[:-1], turns[-1:]) if is_answered else (turns, [])


def system_prompt(turns: Sequence[Turn]) -> str | None:
    """The system's opening message, unless it speaks again like any other speaker."""
    systems = [number for number, turn in enumerate(turns) if plain(turn[0]) in _SYSTEMS]
    return turns[0][1] if systems == [0] and is_chat(turns) else None


def dialogue(turns: Sequence[Turn]) -> str:
    """`Speaker: text`, a line each. A chat loses its system prompt, and a lone message its role."""
    said = turns if system_prompt(turns) is None else turns[1:]
    if len(said) == 1 and plain(said[0][0]) in (*_USERS, *_ASSISTANTS):
        return said[0][1]
    return "\n".join(f"{speaker}: {text}" if speaker else text for speaker, text in said if text)


def _step(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        return value.get(step)
    if not isinstance(value, list):
        return None
    if re.fullmatch(r"-?[0-9]{1,9}", step):
        return value[int(step)] if -len(value) <= int(step) < len(value) else None
    found = [_step(item, step) for item in value]
    return found if any(item is not None for item in found) else None


def _json_or_text(cell: str | None) -> Any:
    """A column of nested values holds a plain text as it is, without quotes."""
    if not cell or not cell.lstrip().startswith(("[", "{")):
        return cell
    try:
        value = json.loads(cell)
        json.dumps(value, ensure_ascii=False).encode()  # half of a surrogate pair cannot be stored
    except (ValueError, RecursionError):
        return cell
    return value
