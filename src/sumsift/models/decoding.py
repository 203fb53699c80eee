"""How a trained model writes summaries. Changing these settings never retrains it."""

from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Self, TypeVar

from pydantic import NonNegativeInt, PositiveInt, model_validator

from sumsift import progress
from sumsift.settings import Settings

BATCH_SIZE = 16
WINDOW = 1024  # documents tokenised and sorted by length at a time

Source = TypeVar("Source", bound=Sized)
Written = TypeVar("Written")


class Decode(Settings):
    """A length left as None follows the target's own summaries."""

    beams: PositiveInt = 4
    min_tokens: NonNegativeInt | None = None
    max_tokens: PositiveInt | None = None
    no_repeat_ngram: NonNegativeInt = 0  # 0 allows any repetition

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        if self.min_tokens and self.max_tokens and self.min_tokens > self.max_tokens:
            raise ValueError(
                f"min_tokens ({self.min_tokens}) is above max_tokens ({self.max_tokens}). "
                "Lower the first or raise the second."
            )
        return self

    def lengths(self, default_min: int, default_max: int) -> tuple[int, int]:
        """The fewest and most tokens to write. A default gives way to an explicit length."""
        fewest = default_min if self.min_tokens is None else self.min_tokens
        most = self.max_tokens or max(default_max, fewest)
        return min(fewest, most), most


def windows(documents: Sequence[str]) -> Iterator[Sequence[str]]:
    return (documents[start : start + WINDOW] for start in range(0, len(documents), WINDOW))


def in_batches(
    documents: Sequence[str],
    tokenise: Callable[[Sequence[str]], list[Source]],
    write: Callable[[list[Source]], list[Written]],
) -> list[Written]:
    """What `write` gives for each document, in order. It gets batches of similar lengths."""
    results: list[Written] = []
    with progress.bar("documents", len(documents)) as advance:
        for sources in map(tokenise, windows(documents)):
            written: dict[int, Written] = {}
            by_length = sorted(range(len(sources)), key=lambda row: len(sources[row]))
            for first in range(0, len(sources), BATCH_SIZE):
                rows = by_length[first : first + BATCH_SIZE]
                written.update(zip(rows, write([sources[row] for row in rows]), strict=True))
                advance(len(rows))
            results += [written[row] for row in range(len(sources))]
    return results
