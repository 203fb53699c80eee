"""Summarising through an endpoint: the requests, and sending those that have no reply yet."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any

from sumsift.core import progress
from sumsift.core.errors import UnansweredError
from sumsift.models.base import Summariser
from sumsift.models.decoding import Decode
from sumsift.models.endpoint.replies import FAILED, Replies, Reply, Request
from sumsift.models.endpoint.server import PromptedServer, estimated_tokens
from sumsift.models.prompts import Prompt, Prompter, prompt_stats

MAX_TOKENS = 1024  # by default
TEMPERATURE = 0.8  # of the candidates for reranking

log = logging.getLogger(__name__)


class EndpointSummariser(Summariser):
    """A document that the server will not summarise gets an empty summary, and a problem.

    If the server fails on a document, the others are answered before `UnansweredError` is raised.
    """

    def __init__(self, settings: PromptedServer, prompter: Prompter) -> None:
        self.settings, self._prompter = settings, prompter
        self._replies = Replies(settings.url)
        self._unusable: dict[Path, Reply] = {}  # never stored, but `problems` tells of them
        self._refused_fields: set[str] = set()

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        replies = [reply for [reply] in self._asked(documents, decode)]
        if count := sum(reply.lost_examples for reply in replies):
            log.warning(
                "%s prompts lost examples, which %s refused or had no room for. "
                "For room, lower source_tokens, or give the server a longer context.",
                f"{count:,}",
                self.settings.host,
            )
        return [reply.text for reply in replies]

    def candidates(self, documents: Sequence[str], decode: Decode, count: int) -> list[list[str]]:
        groups = self._asked(documents, decode, count)
        return [[reply.text for reply in own if not reply.problem] for own in groups]

    def problems(self, documents: Sequence[str], decode: Decode) -> list[str | None]:
        return [reply.problem for reply in self._answered(self.requests(documents, decode))]

    def seconds(self, documents: Sequence[str], decode: Decode) -> float:
        return fmean(reply.seconds for reply in self._answered(self.requests(documents, decode)))

    def input_stats(self, documents: Sequence[str]) -> dict[str, Any]:
        return prompt_stats(documents, self._prompts(documents))

    def requests(self, documents: Sequence[str], decode: Decode, samples: int = 0) -> list[Request]:
        """One for each document, or so many samples. Not every server supports `n`."""
        usual = {"temperature": 0, "max_tokens": decode.max_tokens or MAX_TOKENS}
        variants = [{"temperature": TEMPERATURE, "seed": n + 1} for n in range(samples)] or [{}]
        return [
            {"model": self.settings.model, "messages": prompt.messages}
            | (usual | variant | self.settings.request)
            | {key: variant[key] for key in variant.keys() & {"seed"}}  # it tells samples apart
            for prompt in self._prompts(documents)
            for variant in variants
        ]

    def unanswered(self, requests: Sequence[Request]) -> list[Request]:
        """Those without a stored reply, each once, and the longest first."""
        distinct = {self._replies.file(request): request for request in requests}.values()
        missing = (request for request in distinct if not self._replies.get(request))
        return sorted(missing, key=lambda request: -estimated_tokens(request["messages"]))

    def _prompts(self, documents: Sequence[str]) -> list[Prompt]:
        limit = self.settings.source_tokens
        return [self._prompter.prompt(document, limit, estimated_tokens) for document in documents]

    def _asked(
        self, documents: Sequence[str], decode: Decode, samples: int = 0
    ) -> list[list[Reply]]:
        """Each document's replies. A request whose last reply was unusable is sent again."""
        requests, each = self.requests(documents, decode, samples), samples or 1
        for request in requests:
            self._unusable.pop(self._replies.file(request), None)
        replies = self._answered(requests)
        if rows := sorted(
            {n // each for n, reply in enumerate(replies) if reply.problem == FAILED}
        ):
            raise UnansweredError(
                f"{self.settings.host} kept failing on {len(rows):,} of {len(documents):,} "
                "documents, or took longer than `timeout`. The other replies are kept.",
                rows,
            )
        return [replies[start : start + each] for start in range(0, len(replies), each)]

    def _answered(self, requests: Sequence[Request]) -> list[Reply]:
        file = self._replies.file
        if missing := [it for it in self.unanswered(requests) if file(it) not in self._unusable]:
            self._send(missing)
        replies = [self._replies.get(it) or self._unusable.get(file(it)) for it in requests]
        if None in replies:
            raise OSError("stored replies were deleted while they were in use")
        return list(filter(None, replies))

    def _send(self, requests: Sequence[Request]) -> None:
        from sumsift.models.endpoint.client import Client  # with a slow HTTP library

        log.info("Sending %s requests to %s.", f"{len(requests):,}", self.settings.host)

        def receive(request: Request, reply: Reply) -> None:
            if reply.text:
                self._replies.put(request, reply)
            else:
                self._unusable[self._replies.file(request)] = reply
            advance(1)

        with (
            progress.bar("replies", len(requests)) as advance,
            closing(Client(self.settings, self._refused_fields)) as client,
        ):
            client.ask(requests, receive)
