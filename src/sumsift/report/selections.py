"""What is shown of a selection: its explanation as text, and its part of the page."""

import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sumsift.selection.explanation import Explanation, Line, SelectedPair
from sumsift.text.words import one_line

_COLOURS = 8  # as many as the style sheet has
_WIDTH, _LABEL = 80, 44


@dataclass(frozen=True)
class Selected:
    """One size of a selection."""

    name: str
    size: int
    label: str  # with the size or seed, where the name alone is ambiguous
    stats: Mapping[str, Any]  # of its stage
    explanation: Explanation

    @property
    def shares(self) -> dict[str, float]:
        return {name: count / self.stats["rows"] for name, count in self.stats["sources"].items()}


def main_sources(selections: Sequence[Selected]) -> list[str]:
    """Those that get a colour of their own, which is the same in every bar."""
    total: Counter[str] = Counter()
    for selected in selections:
        total.update(selected.shares)
    return [name for name, _ in total.most_common(_COLOURS)]


def unranked(explanation: Explanation) -> Explanation:
    """That of a random selection, which has no best or worst rows."""
    examples = {"first chosen": next(iter(explanation.examples.values()), [])}
    return explanation.model_copy(update={"examples": examples})


def without_text(selections: Sequence[Selected], file_names: Collection[str]) -> list[Selected]:
    """The same with no text. A source that is no file's name came from a column, and is hidden."""
    numbers: dict[str, int] = {}

    def alias(name: str) -> str:
        return (
            name if name in file_names else f"source {numbers.setdefault(name, len(numbers) + 1)}"
        )

    def screened(selected: Selected) -> Selected:
        sources = {alias(name): count for name, count in selected.stats["sources"].items()}
        shares = dict(selected.explanation.shares)
        if lines := shares.get("source"):
            shares["source"] = [
                each.model_copy(update={"label": alias(each.label)}) for each in lines
            ]
        explanation = Explanation(shares=shares, words={}, examples={})
        return replace(
            selected, stats={**selected.stats, "sources": sources}, explanation=explanation
        )

    return [screened(selected) for selected in selections]


def as_text(explanation: Explanation) -> str:
    blocks = [
        *(_table(f"Share by {by}", lines) for by, lines in explanation.shares.items()),
        *(
            _table(f"Telling words: share of {place} with each", lines)
            for place, lines in explanation.words.items()
        ),
        *(_rows(title, rows) for title, rows in explanation.examples.items()),
    ]
    return "\n\n".join("\n".join(block) for block in blocks)


def _table(title: str, lines: Sequence[Line]) -> Iterator[str]:
    yield f"{title:{_LABEL}}{'chosen':>8}{'target':>8}{'pool':>8}"
    for line in lines:
        figures = "".join(f"{figure:>8.0%}" for figure in (line.chosen, line.target, line.pool))
        yield f"  {one_line(line.label, _LABEL - 2):{_LABEL - 2}}{figures}"


def _rows(title: str, rows: Sequence[SelectedPair]) -> Iterator[str]:
    yield f"The {title}"
    for row in rows:
        score = "" if row.score is None else f", score {row.score:.3f}"
        yield "  " + one_line(f"rank {row.rank:,}{score}: {row.source}, {row.id}", _WIDTH - 2)
        for name, text in [("document", row.document), ("summary", row.summary)]:
            if text:
                yield from textwrap.wrap(
                    f"{name}: {one_line(text, len(text))}",
                    _WIDTH,
                    initial_indent="    ",
                    subsequent_indent="      ",
                    max_lines=2,
                    placeholder=" …",
                )
