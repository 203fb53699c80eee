"""The statements of a summary, without its layout."""

import re
from dataclasses import dataclass
from itertools import pairwise, starmap

from sumsift.evaluation.metrics.evidence import leans_back, passages
from sumsift.text.sentences import prose_sentences

_EMPHASIS = re.compile(r"\*\*|__|`|(?<![\w*])\*(?=\w)|(?<=[\w.])\*(?![\w*])")
# A number counts only on several lines: alone, "3. " may be a date or a score.
_BULLET = re.compile(r"(?:[-*+>–—]\s+|[•·▪◦]\s*)+")
_NUMBER = re.compile(r"(?:\(?\d{1,2}[.)]|\(?[a-z]\)|\d{1,2}\.\))\s+")
_NUMBER_IN_LINE = re.compile(r"(?<=[.:;] )\(?\d{1,2}[.)] (?=[A-Z])")
_TITLES = (
    r"(?:(?:short|brief|executive|key|main) )?"
    r"(?:summary|points|facts|findings|impression|overview|highlights|conclusions?|tl;?dr)"
)
_LABEL = re.compile(rf"{_TITLES}(?::\s*|$)|here(?: is| are|'s) [^.:]*:\s*", re.IGNORECASE)
_HEADING = re.compile(r"#+ .*|(\*\*|__)[^.*]+\1:?|(?:\S+ ){0,3}\S+:")
_END = re.compile(r"[.!?…。！？:;][\"'”’)」]*$")
# A heading with one of these words changes what its items mean.
_QUALIFIER = re.compile(r"\b(?:no|not|never|without|denie[sd]|negative|left|right)\b", re.I)
_NARROWEST_WRAP = 30  # characters


@dataclass(frozen=True)
class Claim:
    sentence: str
    before: str = ""  # the previous sentence, where this one starts with a pronoun

    @property
    def text(self) -> str:
        """What a judge reads. Its full stops do not depend on the layout."""
        parts = filter(None, [self.before, self.sentence])
        return " ".join(part if _END.search(part) else f"{part}." for part in parts)


def claims(summary: str, max_words: int) -> list[Claim]:
    """One for each sentence. A longer one than `max_words` gives overlapping pieces."""
    found: list[Claim] = []
    for item in _items(summary):
        for sentence in passages("\n".join(prose_sentences(item)), max_words):
            has_context = found and leans_back(sentence)
            found.append(Claim(sentence, found[-1].sentence if has_context else ""))
    return found or [Claim(sentence) for sentence in passages(summary, max_words)]


def _items(summary: str) -> list[str]:
    """Its paragraphs and list items, without marks and headings."""
    lines = [line.strip() for line in summary.splitlines()]
    indents = [len(line) - len(line.lstrip()) for line in summary.splitlines()]
    is_numbered = any(
        (mark := _NUMBER.match(_LABEL.sub("", _EMPHASIS.sub("", line), count=1)))
        and mark[0].strip("(.) \t") in ("1", "a")
        for line in lines
    )
    items: list[list[str]] = [[]]
    lead_in, depth = "", -1  # such as "No evidence of:", and its indent if it is an item itself
    for number, (line, indent) in enumerate(zip(lines, indents, strict=True)):
        text = _BULLET.sub("", line, count=1) if _BULLET.match(line) else line
        text = plain = _EMPHASIS.sub("", text)
        if label := _LABEL.match(text):
            text = text[label.end() :]
        if is_numbered and (mark := _NUMBER.match(text)):
            text = _NUMBER_IN_LINE.sub("", text[mark.end() :])
        is_marked = text != plain or bool(_BULLET.match(line))
        is_open = items[-1] and not _END.search(items[-1][-1])
        may_head = any(lines[number + 1 :]) and not (is_open and line[:1].islower())
        is_heading = may_head and _HEADING.fullmatch(line)
        if is_heading or (indent <= depth if line else items[-1]):
            lead_in, depth = "", -1
        if may_head and text.endswith(":") and _QUALIFIER.search(text):
            lead_in, depth, text = f"{text.lstrip('# ')} ", indent if is_marked else -1, ""
        elif is_heading:
            if _QUALIFIER.search(text):
                items.append([text.lstrip("# ")])
            text = ""
        if not text or is_marked:
            items.append([])
        if text:
            items[-1].append(text if items[-1] else lead_in + text)
    return [_joined(item) for item in items if item]


def _joined(lines: list[str]) -> str:
    """Where sentences end in full stops, a break after a full line is only wrapping."""
    width = max(_NARROWEST_WRAP, *map(len, lines))

    def wraps(line: str, below: str) -> bool:
        is_full = len(f"{line} {below.split()[0]}") > width
        return is_full or below[:1].islower() or bool(_END.search(line))

    if _END.search(lines[-1]) and all(starmap(wraps, pairwise(lines))):
        return " ".join(lines)
    return ("\n\n" if all(line[0].isupper() for line in lines) else "\n").join(lines)
