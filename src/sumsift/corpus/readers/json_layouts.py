"""The rows of a .json file that is a single object."""

from typing import Any

from sumsift.corpus.names import SPLIT_SPELLINGS, USUAL_NAMES, plain

Row = dict[str, Any]

# Not `source` or `abstract`, which describe a data set as often as they hold a document.
_NAMES_OF_TEXT = set[str]().union(*USUAL_NAMES["document"][:2], *USUAL_NAMES["summary"][:2])


def rows_within(whole: Row) -> list[Row]:
    """An object that fits no layout is one row itself."""
    named = [value for key, value in whole.items() if plain(key) in _NAMES_OF_TEXT]
    if not whole or any(isinstance(value, str) for value in named):
        return [whole]

    lists = {key: value for key, value in whole.items() if _is_list_of_rows(value)}
    if lists and all(key.lower() in SPLIT_SPELLINGS for key in lists):
        return [{"split": split} | row for split, rows in lists.items() for row in rows]
    if len(lists) == 1:  # {"version": 1, "data": [{…}, {…}]}
        return list(*lists.values())

    if {"columns", "data"} <= whole.keys() and _is_grid(whole["columns"], whole["data"]):
        return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in whole["data"]]

    values = list(whole.values())
    if all(isinstance(value, dict) for value in values):
        if not named and not all(map(str.isdigit, values[0])):  # {"id-1": {…}, "id-2": {…}}
            return [{"id": key} | row for key, row in whole.items()]
        # pandas' own: {"document": {"0": …, "1": …}, "summary": {…}}
        index = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in whole.items()} for key in index]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    return [whole]


def _is_grid(names: Any, rows: Any) -> bool:
    """As pandas writes with orient="split"."""
    are_lists = isinstance(names, list) and isinstance(rows, list)
    return are_lists and all(isinstance(row, list) and len(row) == len(names) for row in rows)


def _is_list_of_rows(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(v, dict) for v in value)
