"""Every reply of a server, stored by its request, so that none is paid for twice."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from sumsift.home import home
from sumsift.models.saved import FORMAT_VERSION

Request = dict[str, Any]  # the body of a chat completion

EMPTY, REFUSED, CUT_OFF = "empty", "refused", "cut off"


@dataclass(frozen=True)
class Reply:
    text: str
    problem: str | None
    seconds: float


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
            return Reply(**json.loads(self.file(request).read_bytes())["reply"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):  # a damaged one is asked again
            return None

    def put(self, request: Request, reply: Reply) -> None:
        file = self.file(request)
        file.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", encoding="ascii", dir=file.parent, delete=False) as draft:
            json.dump({"format_version": FORMAT_VERSION, "reply": asdict(reply)}, draft)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(file)
