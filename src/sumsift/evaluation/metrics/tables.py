"""Tables written out as sentences, so that each cell stands beside the name of its column."""

import re
from itertools import groupby

_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[-=:+|\s]*[-=][-=:+|\s]*")
_UNIT = re.compile(r"(?P<name>.+?) ?[(\[](?:in )?(?P<sign>[$€£¥]?) ?(?P<unit>[^()]{0,12})[)\]]")
_NUMBER = re.compile(r"\d[\d,.]*")
_YEAR_OR_NAME = re.compile(r"\D*|(?:.*\D)?\d{1,4}\D*")
_SCALES = {"000": "thousand", "m": "million", "mm": "million", "b": "billion"}
_CELLS_IN_SENTENCE, _WORDS_IN_NAME = 5, 8


def tables_as_prose(text: str) -> str:
    """The text with a sentence for each row of its Markdown, pipe- or tab-separated tables."""
    written = []
    for separator, group in groupby(text.split("\n"), _separator):
        lines = list(group)
        written += (separator and _sentences(lines, separator)) or lines
    return "\n".join(written)


def _separator(line: str) -> str:
    if _BAR.search(line) or re.fullmatch(r"[-=+]+\+[-=+]+\s*", line):
        return "|"
    return "\t" if "\t" in line.strip() else ""


def _cells(line: str, separator: str) -> list[str]:
    if separator == "|":
        cells = _BAR.split(line.strip().removeprefix("|").removesuffix("|"))
    else:
        cells = line.split(separator)
    return [cell.strip().strip("*`").replace(r"\|", "|") for cell in cells]


def _sentences(lines: list[str], separator: str) -> list[str]:
    """There are none where the lines are no table with a header, such as a log or a transcript."""
    rows = [_cells(line, separator) for line in lines if not _RULE.fullmatch(line)]
    if len(rows) < 2 or any(any(row[len(rows[0]) :]) for row in rows):
        return []
    header, *body = rows
    if len(header) < 2 or not (_RULE.fullmatch(lines[1]) or _is_header(header, body)):
        return []
    found = []
    for key, *values in body:
        subject = f"{header[0]} {key}".strip()
        cells = [_cell(*it) for it in zip(header[1:], values, strict=False) if it[1]]
        for first in range(0, len(cells), _CELLS_IN_SENTENCE):
            found.append(f"For {subject}, {', '.join(cells[first : first + _CELLS_IN_SENTENCE])}.")
        if not cells:
            found.append(key)
    return ["", "\n\n".join(found), ""]  # as paragraphs, which are not taken for wrapped lines


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    """Two columns are more often names with their values, unless only the first has no number."""
    if len(first) == 2:
        has_number = [bool(re.search(r"\d", row[-1])) for row in (first, *body)]
        return len(body) > 1 and not has_number[0] and all(has_number[1:])
    return not first[0][:1].isdigit() and all(
        len(name.split()) <= _WORDS_IN_NAME and _YEAR_OR_NAME.fullmatch(name) for name in first
    )


def _cell(name: str, value: str) -> str:
    """A unit in the header, as in "Sales ($m)", goes to the number."""
    if (header := _UNIT.fullmatch(name)) and _NUMBER.fullmatch(value):
        unit = header["unit"]
        if header["sign"] or "000" in unit or unit.endswith(("sands", "ions")):
            unit = _SCALES.get(unit.strip("'’s").lower(), unit.removesuffix("s"))
        name, value = header["name"], f"{header['sign']}{value} {unit}".strip()
    return f"{name} is {value}" if name else value
