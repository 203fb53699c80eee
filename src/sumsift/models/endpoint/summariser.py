"""Summarising through an endpoint: the requests, and sending those that have no reply yet."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from statistics import fmean
from threading import Event
from typing import Any

from sumsift import progress
from sumsift.models.base import Summariser
from sumsift.models.decoding import Decode
from sumsift.models.endpoint.model import Endpoint, estimated_tokens
from sumsift.models.endpoint.replies import Replies, Reply, Request
from sumsift.models.prompts import Prompt, Prompter, prompt_stats

MAX_TOKENS = 1024  # by default
TEMPERATURE = 0.8  # of the candidates for reranking

log = logging.getLogger(__name__)


class EndpointSummariser(Summariser):
    def __init__(self, settings: Endpoint, prompter: Prompter) -> None:
        self.settings, self._prompter = settings, prompter
        self._replies = Replies(settings.url)

    def summarise(self, documents: Sequence[str], decode: Decode) -> list[str]:
        return [reply.text for reply in self._answered(self.requests(documents, decode))]

    def candidates(self, documents: Sequence[str], decode: Decode, count: int) -> list[list[str]]:
        replies = self._answered(self.requests(documents, decode, count))
        groups = (replies[start : start + count] for start in range(0, len(replies), count))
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
        bodies = (
            {"model": self.settings.model, "messages": prompt.messages}
            | (usual | variant | self.settings.request)
            | {key: variant[key] for key in variant.keys() & {"seed"}}  # it tells samples apart
            for prompt in self._prompts(documents)
            for variant in variants
        )
        return [{key: value for key, value in body.items() if value is not None} for body in bodies]

    def unanswered(self, requests: Sequence[Request]) -> list[Request]:
        """Without repeats, and the longest first."""
        distinct = {self._replies.file(request): request for request in requests}.values()
        missing = (request for request in distinct if not self._replies.get(request))
        return sorted(missing, key=lambda request: -estimated_tokens(request["messages"]))

    def _prompts(self, documents: Sequence[str]) -> list[Prompt]:
        limit = self.settings.source_tokens
        return [self._prompter.prompt(document, limit, estimated_tokens) for document in documents]

    def _answered(self, requests: Sequence[Request]) -> list[Reply]:
        if missing := self.unanswered(requests):
            self._send(missing)
        if None in (replies := list(map(self._replies.get, requests))):
            raise OSError("stored replies were deleted while they were in use")
        return list(filter(None, replies))

    def _send(self, requests: Sequence[Request]) -> None:
        from sumsift.models.endpoint.client import Client

        log.info("Sending %s requests to %s.", f"{len(requests):,}", self.settings.host)
        stopped = Event()

        def ask(request: Request) -> None:
            try:
                if not stopped.is_set():
                    self._replies.put(request, client.ask(request))
            except BaseException:
                stopped.set()
                raise

        with (
            closing(Client(self.settings)) as client,
            progress.bar("replies", len(requests)) as advance,
        ):
            ask(requests[0])  # alone: if the longest prompt or the key is refused, nothing is spent
            advance(1)
            # Leaving the block waits for the requests in flight, which are paid for.
            with ThreadPoolExecutor(self.settings.concurrency) as pool:
                try:
                    for done in as_completed(pool.submit(ask, request) for request in requests[1:]):
                        done.result()
                        advance(1)
                finally:
                    stopped.set()
