"""Keeping the summaries so far, so that a late failure loses no work."""

import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

_unfinished: dict[str, dict[str, str]] = {}  # by model, for the calls that name no output


class Checkpoint:
    """Whole summaries by their document's digest: in a hidden file, or in memory."""

    def __init__(self, model: str, output: Path | None) -> None:
        self._key = model
        self._file = output.with_name(f".sumsift-{digest(output.name)}") if output else None
        self.summaries = {} if output else _unfinished.setdefault(self._key, {})
        if self._file and self._file.exists():
            for line in self._file.read_bytes().splitlines():
                with suppress(ValueError):  # a line that was cut off
                    key, summaries = json.loads(line)
                    self.summaries.update(summaries if key == self._key else {})

    def add(self, summaries: dict[str, str]) -> None:
        self.summaries.update(summaries)
        if self._file:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.touch(0o600)
            with self._file.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([self._key, summaries]))

    def remove(self) -> None:
        _unfinished.pop(self._key, None)
        if self._file:
            self._file.unlink(missing_ok=True)


def digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
