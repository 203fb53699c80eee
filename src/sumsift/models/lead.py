"""The baseline that needs no training: the first sentences of the document."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Self

FILE = "lead.json"
FORMAT_VERSION = 1
_MOST_SENTENCES = 30


@dataclass(frozen=True)
class Lead:
    sentences: int

    @classmethod
    def fit(cls, pairs: Iterable[tuple[Sequence[str], str]]) -> Self:
        """As many sentences as come nearest, on average, to the length of the summaries."""
        excess = [0] * _MOST_SENTENCES
        for sentences, summary in pairs:
            lengths = [len(sentence) for sentence in sentences] + [0] * _MOST_SENTENCES
            for index, length in enumerate(accumulate(lengths[:_MOST_SENTENCES])):
                excess[index] += length - len(summary)
        return cls(1 + min(range(_MOST_SENTENCES), key=lambda index: abs(excess[index])))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(json.loads((folder / FILE).read_bytes())["sentences"])

    def save(self, folder: Path) -> None:
        fields = {"format_version": FORMAT_VERSION, "sentences": self.sentences}
        (folder / FILE).write_text(json.dumps(fields), encoding="utf-8")

    def summarise(self, sentences: Sequence[str]) -> str:
        return "\n".join(sentences[: self.sentences])
