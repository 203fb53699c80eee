"""First names in place of a transcript's numbered speakers, whom pretrained models mix up."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

_NUMBERED = re.compile(
    r"(?<!\S)#?(?i:person|speaker|participant|user|spk)(?:[ _-]?\d{1,2}|[ _-][A-Z])#?(?=: )"
)
NAMES = ("Alex", "Sam", "Chris", "Jordan", "Taylor", "Robin", "Casey", "Morgan", "Jamie", "Kim")


@dataclass(frozen=True)
class SpeakerNames:
    """The names for one document's speakers. It does not have those names already."""

    by_label: Mapping[str, str]

    @classmethod
    def of(cls, document: str) -> Self:
        labels = sorted(set(_NUMBERED.findall(document)))
        free = (name for name in NAMES if not re.search(rf"\b{name}\b", document, re.IGNORECASE))
        return cls(dict(zip(labels, free, strict=False)))

    def named(self, text: str) -> str:
        return _replaced(text, self.by_label)

    def numbered(self, text: str) -> str:
        return _replaced(text, {name: label for label, name in self.by_label.items()})


def _replaced(text: str, new: Mapping[str, str]) -> str:
    if not new:
        return text
    return re.sub(rf"(?<!\w)(?:{'|'.join(map(re.escape, new))})(?!\w)", lambda it: new[it[0]], text)
