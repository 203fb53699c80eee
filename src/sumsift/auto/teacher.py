"""The teacher of `train`: an endpoint's settings for this target, and how long it takes."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from sumsift.core.errors import InputError, UnavailableError
from sumsift.core.settings import checked
from sumsift.inference.problems import about_problems
from sumsift.models.decoding import Decode
from sumsift.models.endpoint.client import Client
from sumsift.models.endpoint.model import Endpoint
from sumsift.models.endpoint.replies import FAILED
from sumsift.models.endpoint.server import BYTES_PER_TOKEN

TIMED_DOCUMENTS = 4
_MOST_EXAMPLES = 16
_SOURCE_TOKENS = 3000, 16_000  # the first fits a context of 4,096, with the reply


@dataclass(frozen=True)
class Teacher:
    url: str
    model: str | None  # None is the only one that the server lists
    api_key_variable: str | None

    def connected(self) -> dict[str, Any]:
        """Its entry under `models`, once its server has answered."""
        fields = {"url": self.url, "model": self.model or "?"}
        fields |= {"api_key_variable": self.api_key_variable} if self.api_key_variable else {}
        with closing(Client(checked(Endpoint, fields))) as client:
            names = client.models()
        if not (self.model or names):
            raise InputError(
                f"{self.url} lists no model. Check the address, which usually ends in /v1, "
                "or say which model teaches, with --teacher-model."
            )
        if not self.model and len(names) > 1:
            raise InputError(
                f"say which model of {self.url} teaches, with --teacher-model. "
                f"It lists: {', '.join(sorted(names)[:20])}."
            )
        return {"kind": "endpoint", **fields, "model": self.model or names[0]}


def prompt_settings(pairs: pl.DataFrame) -> dict[str, int]:
    """As many examples as fit beside a rather long document."""
    sizes = pairs["document"].str.len_bytes() + pairs["summary"].str.len_bytes()
    pair = int(sizes.quantile(0.8) or 0) // BYTES_PER_TOKEN + 30  # with the instruction
    limit = max(_SOURCE_TOKENS[0], min(_SOURCE_TOKENS[1], 4 * pair))
    return {"examples": max(1, min(_MOST_EXAMPLES, limit // pair - 2)), "source_tokens": limit}


def seconds_per_document(
    model: dict[str, Any], target: Sequence[Path], documents: list[str]
) -> float:
    """The replies are stored, so the run does not ask for them again."""
    endpoint = checked(Endpoint, {key: it for key, it in model.items() if key != "kind"})
    with TemporaryDirectory() as scratch:
        endpoint.save_examples(target, Path(scratch))
        teacher = endpoint.load(Path(scratch), "cpu")
    wait = teacher.seconds(documents, Decode()) or 0
    if all(problems := teacher.problems(documents, Decode())):
        notes = about_problems((f"sample {n + 1}" for n in range(len(documents))), problems)
        raise (UnavailableError if FAILED in problems else InputError)(
            f"the teacher was tried on {len(documents)} of the documents. {' '.join(notes)}"
        )
    return wait / 2  # between a server that answers several at once and one that does not
