"""Every usable reply of a server, stored by its request, so that none is paid for twice."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from sumsift.core.home import home, made_private

Request = dict[str, Any]  # the body of a chat completion

# What can be wrong with a reply. Only one that is cut off has any text.
EMPTY, REFUSED, CUT_OFF = "empty", "refused", "cut off"
REPETITIVE, TOO_LONG, FAILED = "repetitive", "over the context", "failed"

_FORMAT_VERSION = 2  # in format 1, a failed reply cannot be told from a whole one


@dataclass(frozen=True)
class Reply:
    """What a server wrote for one request, without its reasoning and lead-in."""

    text: str
    problem: str | None
    seconds: float
    lost_examples: bool = False  # whether the model read fewer than the request has


class Replies:
    """A file for each reply. It holds neither the prompt nor the key."""

    def __init__(self, url: str) -> None:
        self._url, self._folder = url, home() / "replies"

    def file(self, request: Request) -> Path:
        digest = hashlib.sha256(
            json.dumps([self._url, request], sort_keys=True).encode()
        ).hexdigest()
        return self._folder / digest[:2] / f"{digest[2:32]}.json"

    def get(self, request: Request) -> Reply | None:
        try:
            stored = json.loads(self.file(request).read_bytes())
            return Reply(**stored["reply"]) if stored["format_version"] == _FORMAT_VERSION else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):  # a damaged one is asked again
            return None

    def put(self, request: Request, reply: Reply) -> None:
        file = self.file(request)
        if not self._folder.exists():
            made_private(self._folder.parent)
        file.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", encoding="ascii", dir=file.parent, delete=False) as draft:
            json.dump({"format_version": _FORMAT_VERSION, "reply": asdict(reply)}, draft)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(file)
