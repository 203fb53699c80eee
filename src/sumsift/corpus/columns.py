"""Decide which of a file's columns is the document, which the summary, and so on."""

from collections.abc import Sequence
from string import digits

import polars as pl

from sumsift.corpus.names import USUAL_NAMES, plain
from sumsift.corpus.readers.base import as_text
from sumsift.corpus.schema import PredictionReadOptions, ReadOptions
from sumsift.errors import InputError

SAMPLE_ROWS = 100
# These name a label, a number or a summary as often as a document.
_DOUBTFUL = USUAL_NAMES["document"][2:]
_LONGEST_NAME = 40


def choose_columns(
    start: pl.DataFrame,
    options: ReadOptions,
    roles: Sequence[str],
    required: Sequence[str],
    place: str,
) -> dict[str, str]:
    """Role -> column, judged on a file's first rows. Earlier roles choose first."""
    if not start.width:
        raise InputError(f"{place} is empty. Export or download it again, or remove it.")
    start = start.head(SAMPLE_ROWS)
    given = {role: name for role in roles if (name := getattr(options, role, None)) is not None}
    chosen = {role: _named(start, role, name, place) for role, name in given.items() if name}
    for role in roles:
        if role not in given and (column := _recognised(start, role, chosen, place)):
            chosen[role] = column
    for role in required:
        if role not in chosen:
            raise InputError(
                f"{place} has no {role} column. {_listed(start)} {_fix(role)}{_hint(start)}"
            )
    ordered = {role: chosen[role] for role in roles if role in chosen}
    if "summary" in chosen and "summary" not in given and chosen["summary"][-1:].isdigit():
        free = [column for column in start.columns if column not in chosen.values()]
        further = _numbered(free, {plain(chosen["summary"]).rstrip(digits)})
        ordered |= {f"summary {number}": column for number, column in enumerate(further, 2)}
    for role, column in ordered.items():
        _check_type(start[column], role.split()[0], place)
    return ordered


def _named(start: pl.DataFrame, role: str, name: str, place: str) -> str:
    if name in start.columns:
        return name
    alike = [column for column in start.columns if plain(column) == plain(name)]
    if len(alike) != 1:
        raise InputError(f"{place} has no column '{name}'. {_listed(start)} {_fix(role)}")
    return alike[0]


def _recognised(start: pl.DataFrame, role: str, chosen: dict[str, str], place: str) -> str | None:
    free = [column for column in start.columns if column not in chosen.values()]
    for names in USUAL_NAMES[role]:
        matches = [column for column in free if plain(column) in names]
        if role == "summary" and not matches:
            matches = [c for c in _numbered(free, names)[:1] if _holds_text(start[c], role)]
        if names in _DOUBTFUL:
            matches = [column for column in matches if _could_be_document(start, column)]
        elif role in ("summary", "source", "references") and names != {"summary"}:
            # A numeric `target` is a class, and a structured `references` is a bibliography.
            matches = [column for column in matches if _holds_text(start[column], role)]
        if len(matches) > 1:
            rivals = " or ".join(f"'{column}'" for column in matches)
            raise InputError(
                f"{place}: the {role} could be {rivals}. {_listed(start)} {_fix(role)}"
            )
        if matches:
            return matches[0]
    return None


def _numbered(columns: Sequence[str], names: set[str]) -> list[str]:
    """Such as `summary1` and `summary2`, which is how a table holds several references."""
    return [column for column in columns if plain(column).rstrip(digits) in names]


def _could_be_document(start: pl.DataFrame, name: str) -> bool:
    """It can if no other column holds more text."""
    sizes = {column.name: as_text(column).str.len_chars().sum() for column in start}
    return sizes[name] == max(sizes.values())


def _holds_text(column: pl.Series, role: str) -> bool:
    dtype = column.dtype
    if isinstance(dtype, pl.List | pl.Array) and role != "source":
        return dtype.inner in (pl.String, pl.Null)
    return dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary, pl.Null)


def _check_type(column: pl.Series, role: str, place: str) -> None:
    if role != "id" and column.dtype.is_nested() and not _holds_text(column, role):
        raise InputError(
            f"{place}: the column '{column.name}' holds nested values, but the {role} must be "
            f"text or a list of texts. Flatten it, or take another column. {_fix(role)}"
        )


def _listed(start: pl.DataFrame) -> str:
    shown = [f"'{name[:_LONGEST_NAME]}'" for name in start.columns[:30]]
    return f"Its columns are {', '.join(shown)}{', …' if start.width > len(shown) else ''}."


def _hint(start: pl.DataFrame) -> str:
    if any(len(name) > _LONGEST_NAME or len(name.split()) > 4 for name in start.columns):
        return " If these are the first row's values, add a header such as document,summary."
    if any(isinstance(dtype, pl.Struct) for dtype in start.dtypes):
        return " A text within a nested value must first be given a column of its own."
    return ""


def _fix(role: str) -> str:
    if role not in PredictionReadOptions.model_fields:
        return f"Rename the right one to '{role}'."
    return f"Name the right one with --{role}-column (`{role}:` beside `path:` in an experiment)."
