"""A selection's explanation, as text that fits 80 columns."""

import textwrap
from collections.abc import Iterator, Sequence

from sumsift.selection.explanation import Example, Explanation, Line
from sumsift.text.words import one_line

_WIDTH, _LABEL = 80, 44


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


def _rows(title: str, rows: Sequence[Example]) -> Iterator[str]:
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
