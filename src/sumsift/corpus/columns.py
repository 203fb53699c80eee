"""Decide which of a file's columns is the document, which the summary, and so on."""

from collections.abc import Iterable, Sequence
from string import digits

import polars as pl

from sumsift.core.errors import InputError
from sumsift.corpus import nested
from sumsift.corpus.discovery.parts import Part
from sumsift.corpus.fields import Fields, column_at, holds_lists_of_texts
from sumsift.corpus.names import KNOWN_NAMES, USUAL_NAMES, plain, plain_heading
from sumsift.corpus.readers.base import as_text, warn_once
from sumsift.corpus.schema import ReadOptions, SummaryList

SAMPLE_ROWS = 100
# These name a label, a number or a summary as often as a document.
_DOUBTFUL = USUAL_NAMES["document"][2:]
_TURNS = USUAL_NAMES["document"][-1]
_LONGEST_NAME = 40
_MOST_ROWS = 0.8  # the share of the sample that makes a rule
_END_MARK = 20  # characters that a template may put after its answer, such as <|endoftext|>
_TITLE = 100  # characters


def choose_columns(
    start: pl.DataFrame,
    part: Part,
    options: ReadOptions,
    roles: Sequence[str],
    required: Sequence[str],
) -> Fields:
    """The column for each role, judged on a file's first rows. Earlier roles choose first."""
    place = part.location
    if not start.width:
        raise InputError(f"{place} is empty. Export or download it again, or remove it.")
    start = start.head(SAMPLE_ROWS)
    given = {role: name for role, name in options.named_columns().items() if role in roles}
    chosen = {role: _named(start, role, name, place) for role, name in given.items() if name}
    for role in roles:
        if role not in given and (column := _recognised(start, role, chosen, place)):
            chosen[role] = column
    if "document" in chosen and "summary" not in given:
        _take_answers(start, chosen, place)
    for role in required:
        if role not in chosen:
            raise InputError(
                f"{place} has no {role} column. {_listed(start)} {_fix(role)}{_hint(start, role)}"
            )
    ordered = {role: chosen[role] for role in roles if role in chosen}
    if "summary" in chosen and "summary" not in given and chosen["summary"][-1:].isdigit():
        free = [column for column in start.columns if column not in chosen.values()]
        further = _numbered(free, {plain(chosen["summary"]).rstrip(digits)})
        ordered |= {f"summary {number}": column for number, column in enumerate(further, 2)}
    if "summary" not in ordered and "prediction" in roles:
        ordered.pop("references", None)
    if "split" in ordered and column_at(start, ordered["split"]).dtype.is_nested():
        raise InputError(
            f"{place}: the column '{ordered['split']}' holds nested values. {_fix('split')}"
        )

    summary_list = _summary_list(start, part, options, chosen.get("summary"))
    fields = Fields(ordered, place, part.format in ("csv", "xlsx"), summary_list)
    rows = fields.of(start, ())  # which refuses nested values that are not text
    if "document" in required and "document" not in given:
        _check_document(start, rows, fields)
    return fields


def _summary_list(
    start: pl.DataFrame, part: Part, options: ReadOptions, summary: str | None
) -> SummaryList | None:
    """What a list of summaries is, where the layout or the user says so."""
    if part.format in ("lines", "texts"):  # which have a file for each reference
        return "references"
    is_scitldr = summary == "target" and "source_labels" in start.columns
    return options.summary_list or ("references" if is_scitldr else None)


def _take_answers(start: pl.DataFrame, chosen: dict[str, str], place: str) -> None:
    """Take the assistant's closing answer for the summary, if the documents are chats."""
    column = nested.with_lists(column_at(start, chosen["document"]))
    if not column.dtype.is_nested():
        return
    chats = list(filter(None, map(nested.turns_of, nested.values_of(column))))
    prompts = [prompt for prompt, answer in map(nested.split_chat, chats) if answer]
    if not any(map(nested.is_chat, prompts)):
        return
    if (other := chosen.setdefault("summary", column.name)) != column.name:
        if "summary" not in plain(other):
            warn_once(
                f"{place}: the summary is read from '{other}', and the assistant's answers are a "
                f"part of the document. If they are the summaries, name '{column.name}' "
                "in both --document-column and --summary-column."
            )
        return
    if any(nested.split_chat(p[:end])[1] for p in prompts for end in range(len(p))):
        warn_once(
            f"{place}: the assistant's last turn in '{column.name}' is taken for the summary "
            "of all the turns before it. To read the whole chat as the document, give "
            "--summary-column '' or name the summary's column."
        )
    systems = {nested.system_prompt(prompt) for prompt in prompts}
    if len(systems) > len(set(map(nested.dialogue, prompts))):
        raise InputError(
            f"{place}: the system messages in '{column.name}' differ more than the user's, so they "
            f"may be the documents. Give --document-column {column.name}.0.content and "
            f"--summary-column {column.name}.-1.content, with your own key in place of `content`."
        )


def _check_document(start: pl.DataFrame, rows: pl.DataFrame, fields: Fields) -> None:
    """Refuse documents that are only titles, or whole prompts with their answers."""
    name, documents = fields.columns["document"], rows["document"].fill_null("").to_list()
    summaries = rows["summary"].fill_null("").to_list() if "summary" in rows.columns else []
    others = {
        column.name: column.fill_null("").to_list()
        for column in start
        if column.dtype == pl.String and column.name not in fields.columns.values()
    }
    others = {other: texts for other, texts in others.items() if _mostly(map(_is_prose, texts))}
    rivals = sorted(others, key=lambda other: -_size(others[other]))

    if summaries and _mostly(map(_ends_with, documents, summaries)):
        problem = f"{fields.place}: each document in '{name}' ends with its own summary"
        for rival in rivals:
            if plain(name) != "document" and _mostly(
                map(str.__contains__, documents, others[rival])
            ):
                raise InputError(f"{problem}, and holds '{rival}' too. {_fix('document')}")
        warn_once(f"{problem}, so a model will learn to copy it. Check the columns.")
    elif answers := not summaries and _answers_in(documents, start, name):
        warn_once(
            f"{fields.place}: each document in '{name}' ends with the answer in '{answers}'. "
            f"{_fix('document')}"
        )
    elif rivals and _size(others[rivals[0]]) > 3 * _size(documents):
        problem = (
            f"{fields.place}: '{rivals[0]}' holds far more text than the documents in '{name}'."
        )
        are_titles = _size(documents) < _TITLE * len(documents)
        is_dwarfed = are_titles and summaries and _size(others[rivals[0]]) > 10 * _size(documents)
        if is_dwarfed or _size(documents) < _size(summaries):
            raise InputError(f"{problem} {_fix('document')}")
        if are_titles:
            warn_once(f"{problem} {_fix('document')}")


def _answers_in(documents: Sequence[str], start: pl.DataFrame, taken: str) -> str | None:
    """The column whose text, or whose chat's last turn, the documents end with."""
    for column in (column for column in start if column.name != taken):
        answers = (
            turns[-1][1] if (turns := nested.turns_of(value)) else str(value)
            for value in nested.values_of(column)
        )
        if _mostly(map(_ends_with, documents, answers)):
            return column.name
    return None


def _ends_with(document: str, summary: str) -> bool:
    summary = summary.strip()
    is_longer = len(document) > len(summary) + _END_MARK
    return is_longer and _is_prose(summary) and summary in document[-len(summary) - _END_MARK :]


def _is_prose(text: str) -> bool:
    return (" " in text or not text.isascii()) and not text.startswith(("{", '["', "['", "[{"))


def _mostly(truths: Iterable[bool]) -> bool:
    found = list(truths)
    return bool(found) and sum(found) >= _MOST_ROWS * len(found)


def _size(texts: Sequence[str]) -> int:
    return sum(map(len, texts))


def _named(start: pl.DataFrame, role: str, name: str, place: str) -> str:
    if name in start.columns:
        return name
    alike = [column for column in start.columns if plain(column) == plain(name)]
    if len(alike) == 1:
        return alike[0]
    within = nested.at_path(start, name)
    if within is None or within.null_count() == len(within) > 0:
        raise InputError(
            f"{place} has no column '{name}'. {_listed(start)} {_fix(role)}{_hint(start, role)}"
        )
    return name


def _recognised(start: pl.DataFrame, role: str, chosen: dict[str, str], place: str) -> str | None:
    free = [column for column in start.columns if column not in chosen.values()]
    for names in USUAL_NAMES[role]:
        matches = [column for column in free if plain_heading(column) in names]
        if role == "summary" and not matches:
            matches = [c for c in _numbered(free, names)[:1] if _holds_text(start[c], role)]
        if names == _TURNS:
            matches = [c for c in matches if nested.with_lists(start[c]).dtype.is_nested()]
        elif names in _DOUBTFUL:
            matches = [column for column in matches if _could_be_document(start, column)]
        elif role in ("summary", "source", "references") and names != {"summary"}:
            # A numeric `target` is a class, and a structured `references` is a bibliography.
            matches = [column for column in matches if _holds_text(start[column], role)]
        if len(matches) > 1 and role in ("source", "references"):
            return None  # no flag could say which, and they are kept as extra columns
        if len(matches) > 1:
            rivals = " or ".join(f"'{column}'" for column in matches)
            raise InputError(
                f"{place}: the {role} could be {rivals}. {_listed(start)} {_fix(role)}"
            )
        if matches:
            return matches[0]
    return None


def _numbered(columns: Sequence[str], names: set[str]) -> list[str]:
    """The columns that have one of the names and a number, such as `summary1` and `summary2`."""
    return [column for column in columns if plain(column).rstrip(digits) in names]


def _could_be_document(start: pl.DataFrame, name: str) -> bool:
    """Whether the column holds a user's messages, or at least as much text as any other."""
    chats = map(nested.turns_of, nested.values_of(start[name]))
    if _mostly(nested.is_chat(turns or []) for turns in chats):
        return True
    sizes = {column.name: as_text(column).str.len_chars().sum() for column in start}
    return sizes[name] == max(sizes.values())


def _holds_text(column: pl.Series, role: str) -> bool:
    if column.dtype.is_nested() and role == "summary" and not holds_lists_of_texts(column):
        answers = map(nested.turns_of, nested.values_of(column))  # as in TRL's `completion`
        return _mostly(bool(turns and nested.split_chat(turns)[1]) for turns in answers)
    if column.dtype.is_nested():
        return role != "source" and holds_lists_of_texts(column)
    return column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary, pl.Null)


def _listed(start: pl.DataFrame) -> str:
    shown = [f"'{name[:_LONGEST_NAME]}'" for name in start.columns[:30]]
    return f"Its columns are {', '.join(shown)}{', …' if start.width > len(shown) else ''}."


def _hint(start: pl.DataFrame, role: str) -> str:
    firsts = {column.name: nested.values_of(column.head(1)) for column in start}
    paths = [
        f"'{path[:_LONGEST_NAME]}'"
        for name, values in firsts.items()
        for value in values
        for path in nested.text_paths(value, name)
        if path != name
    ]
    if paths:
        return f" A text within a nested value is named by its path: {', '.join(paths[:10])}."
    if role == "prediction" and not any(plain(name) in KNOWN_NAMES for name in start.columns):
        return " If it has a prediction on each line, give the references with --references-file."
    if any(len(name) > _LONGEST_NAME or len(name.split()) > 4 for name in start.columns):
        return " If these are the first row's values, add a header such as document,summary."
    return ""


def _fix(role: str) -> str:
    return f"Name the right one with --{role}-column (`{role}:` beside `path:` in an experiment)."
