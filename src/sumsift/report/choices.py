"""What a system chose on validation among the options of its model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Choice:
    """One list of options, with how each did."""

    system: str
    labels: Sequence[str]  # the settings in which the options differ
    option: int  # the one that was taken
    by: str  # the metric that was compared
    # For each option its `mean`, and against the first: `difference`, `low` and `high`.
    points: Sequence[Mapping[str, float | None] | None]  # None was dropped after a short trial

    def rows(self) -> Iterator[dict[str, Any]]:
        for number, (label, point) in enumerate(zip(self.labels, self.points, strict=True)):
            yield {
                "system": self.system,
                "option": label,
                "metric": self.by,
                "chosen": number == self.option,
                "dropped": point is None,
                **{key: (point or {}).get(key) for key in ("mean", "difference", "low", "high")},
            }

    def in_words(self) -> str:
        if self.option:
            return f"Took {self.labels[self.option]}, which is clearly ahead of the first option."
        return f"Kept {self.labels[0]}: no other option is clearly ahead of it."
