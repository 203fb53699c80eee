"""What the page shows of each selection."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sumsift.selection.explanation import Explanation

_COLOURS = 8  # as many as the style sheet has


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
