"""Asking a server for replies, and telling a bad document from a bad server or setting.

After an error, the same request is sent with a probe in place of the prompt. If that succeeds, the
fault is the document's. Only the answer to a probe is ever quoted, so no error holds a document.
"""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

import anyio
from anyio.from_thread import start_blocking_portal

from sumsift.core.errors import InputError, UnavailableError, suggest
from sumsift.models.endpoint.answers import NO_CONNECTION, OK, TIMED_OUT, Answer
from sumsift.models.endpoint.cleaning import cleaned
from sumsift.models.endpoint.replies import (
    CUT_OFF,
    EMPTY,
    FAILED,
    REFUSED,
    REPETITIVE,
    TOO_LONG,
    Reply,
    Request,
)
from sumsift.models.endpoint.server import Server
from sumsift.models.endpoint.transport import Transport

PROBE = [{"role": "user", "content": "Reply with the word OK."}]
_OPTIONAL = re.compile(r"\b(max_tokens|temperature|seed)\b")  # our fields that some servers refuse
_LIMITS = {"max_tokens", "max_completion_tokens"}
_REASONING_TOKENS, _FEW_TOKENS = 8192, 16
_MOST_FAILURES = 10  # in a row, after which a request is not tried again
_NO_ROUTE = (OK, 404, 405)  # a server may answer any address with its web page
_QUOTED_CHARACTERS = 300
_SMALLEST_CONTEXT = 128  # tokens
# Each takes a token at the least: a word, or a few characters of a script without spaces.
_PIECE = re.compile(r"[\u0e00-\u0eff]{1,8}|[\u3040-\u9fff]{1,3}|[^\W\u0e00-\u0eff\u3040-\u9fff]\S*")

Receive = Callable[[Request, Reply], None]

log = logging.getLogger(__name__)


class Client:
    """`refused` gathers the fields that the server does not take, for the next client to use."""

    def __init__(self, server: Server, refused: set[str] | None = None) -> None:
        self._server, self._transport = server, Transport(server)
        self._refused = set() if refused is None else refused
        self._cut_to: set[int] = set()  # the lengths that the server cuts prompts to
        self._probing, self._failures = anyio.Lock(), 0
        # The event loop has a thread of its own, since a notebook's thread already runs one.
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(self._portal.call, self._transport.close)

    def close(self) -> None:
        """It drops the requests in flight, as Ctrl-C should."""
        self._stack.close()

    def models(self) -> list[str]:
        """The names that it lists, if any. This finds a dead server, a wrong key or address."""
        task = self._portal.start_task_soon(self._models)
        self._stack.callback(task.cancel)
        return task.result()

    def ask(self, requests: Sequence[Request], receive: Receive) -> None:
        """Pass on each reply as it comes. One without text says what its problem is."""
        task = self._portal.start_task_soon(self._ask_all, requests, receive)
        self._stack.callback(task.cancel)
        task.result()

    async def _models(self) -> list[str]:
        status, names = await self._transport.listed(self._server.url)
        if names or status >= 500:
            return names or []
        # A server need not have that route, nor take the same key there, as Anthropic does not.
        probe = {"model": self._server.model, "messages": PROBE, "max_tokens": 1}
        answer, _ = await self._transport.completion(probe, patient=False)
        is_wrong = answer.status in (NO_CONNECTION, TIMED_OUT, 401, 403, *range(300, 400))
        is_lost = answer.error is not None and answer.status in _NO_ROUTE
        if is_wrong or (is_lost and await self._lacks_v1()):
            raise await self._error(answer)
        return []

    async def _ask_all(self, requests: Sequence[Request], receive: Receive) -> None:
        errors: list[Exception] = []

        async def work(waiting: Iterator[Request]) -> None:
            try:
                while not errors and (request := next(waiting, None)):
                    receive(request, await self._reply(request))
            except Exception as error:  # the requests in flight are paid for, so they go on
                errors.append(error)

        await work(iter(requests[:1]))  # alone, so that a wrong setting is found at little cost
        others = iter(requests[1:])
        async with anyio.create_task_group() as workers:
            for _ in range(self._server.concurrency):
                workers.start_soon(work, others)
        if errors:
            raise errors[0]

    async def _reply(self, request: Request) -> Reply:
        """A reply without text gets a second chance, where that may help."""
        body, answer, seconds = await self._answer(request)
        reply = await self._read(body, answer, seconds)
        if reply.problem == REFUSED and len(request["messages"]) > 1:  # perhaps for an example
            alone = await self._reply(request | {"messages": request["messages"][-1:]})
            return replace(alone, lost_examples=bool(alone.text))
        if reply.text or reply.problem not in (EMPTY, REPETITIVE, CUT_OFF):
            return reply
        if reply.problem == CUT_OFF:  # the model spent all its tokens on reasoning
            if _LIMITS & self._server.request.keys():
                return reply
            body = body | {name: body[name] + _REASONING_TOKENS for name in _LIMITS & body.keys()}
        answer, seconds = await self._transport.completion(body)
        if answer.error is not None and not answer.may_pass:
            return reply
        return await self._read(body, answer, seconds)

    async def _answer(self, request: Request) -> tuple[Request, Answer, float]:
        """The body that was sent, its answer and its seconds. Any error in it is the prompt's."""
        body, patient = self._body(request), self._failures < _MOST_FAILURES
        answer, seconds = await self._transport.completion(body, patient=patient)
        if answer.error is not None:
            await self._probe(request, patient=not answer.may_pass)
            if self._body(request) != body:
                return await self._answer(request)
        self._failures = self._failures + 1 if answer.problem == FAILED else 0
        if self._failures >= _MOST_FAILURES and answer.status in (TIMED_OUT, 429):
            raise UnavailableError(
                f"{self._server.host} was too slow or too busy for {self._failures} prompts in a "
                "row. The replies so far are kept. Raise `timeout`, or lower `concurrency`."
            )
        return body, answer, seconds

    async def _read(self, body: Request, answer: Answer, seconds: float) -> Reply:
        messages, tokens = body["messages"], answer.prompt_tokens
        least = sum(len(_PIECE.findall(message["content"])) for message in messages)
        is_short = _SMALLEST_CONTEXT <= tokens < least
        # Ollama cuts a prompt to its context or to half of that, which is mostly a round number.
        is_round = tokens >= _SMALLEST_CONTEXT and min(tokens % 512, -tokens % 512) <= 2
        if tokens in self._cut_to or ((is_short or is_round) and await self._cuts(body, tokens)):
            return Reply("", TOO_LONG, seconds)
        if text := cleaned(answer.text, messages):
            return Reply(text, answer.problem, seconds, is_short and len(messages) > 1)
        return Reply("", answer.problem or EMPTY, seconds)

    def _body(self, request: Request) -> Request:
        removed = {name for name, value in self._server.request.items() if value is None}
        body = {name: it for name, it in request.items() if name not in removed | self._refused}
        if "max_tokens" in self._refused and "max_completion_tokens" not in removed:
            body.setdefault("max_completion_tokens", request["max_tokens"])
        return body

    async def _probe(self, request: Request, *, patient: bool) -> None:
        """Leave out each field that the server refuses, or raise if it still does not answer."""
        async with self._probing:
            while True:
                body = self._body(request) | {"messages": PROBE}
                answer, _ = await self._transport.completion(body, patient=patient)
                if answer.error is None:
                    return
                ours = body.keys() - self._server.request.keys()
                named = [name for name in _OPTIONAL.findall(answer.error) if name in ours]
                if answer.status not in (400, 422) or answer.problem == TOO_LONG or not named:
                    raise await self._error(answer)
                self._refused.add(named[0])
                log.info("%s does not take `%s`, so it is not sent.", self._server.host, named[0])

    async def _cuts(self, body: Request, tokens: int) -> bool:
        """Whether the server reads no more of a longer prompt. It says so in no other way."""
        *examples, last = body["messages"]
        longer = [*examples, last | {"content": last["content"] + " a" * _FEW_TOKENS}]
        brief = dict.fromkeys(_LIMITS & body.keys(), _FEW_TOKENS)
        answer, _ = await self._transport.completion(body | brief | {"messages": longer})
        if answer.prompt_tokens == tokens and tokens not in self._cut_to:
            self._cut_to.add(tokens)
            message = "%s reads only %s tokens of a prompt that is longer than its context."
            log.warning(message, self._server.host, f"{tokens:,}")
        return tokens in self._cut_to

    async def _lacks_v1(self) -> bool:
        url = self._server.url
        if url.endswith("/v1"):
            return False
        status, names = await self._transport.listed(f"{url}/v1")
        return names is not None or status == 401

    async def _error(self, probe: Answer) -> InputError:
        server, status, key = self._server, probe.status, self._transport.key
        said = str(probe.error).replace(key, "***") if key else str(probe.error)
        said = ascii(said[:_QUOTED_CHARACTERS])
        if status == TIMED_OUT:
            return UnavailableError(
                f"{server.url} did not answer in time. Raise `timeout`, or lower `concurrency`."
            )
        if status == NO_CONNECTION:
            return UnavailableError(
                f"cannot reach {server.url}: {said}. Start the server, or check its address."
            )
        if status in (401, 403):  # not quoted: servers repeat a part of the key
            fix = f"Check the key in {server.api_key_variable}."
            if not key:
                fix = "Put a key in an environment variable, and name that in api_key_variable."
            return InputError(f"{server.host} refused access (status {status}). {fix}")
        if 300 <= status < 400:
            return InputError(
                f"{server.url} redirects to {said}. Documents go only to the address that you "
                "give, so if you trust that one, give it."
            )
        answer = f"{server.host} answered {status}: {said}."
        if probe.problem == TOO_LONG:
            return InputError(
                f"a prompt is longer than the model's context. {answer} Set or lower "
                "source_tokens, or lower `examples` or decode.max_tokens."
            )
        if status in _NO_ROUTE:
            _, names = await self._transport.listed(server.url)
            if not names and await self._lacks_v1():
                return InputError(f"the address {server.url} lacks its end. Give {server.url}/v1.")
            if status == 404 and names and server.model not in names:
                hint = suggest(server.model, names)
                return InputError(f"{server.host} has no model '{server.model}'. {hint}")
        if probe.may_pass:
            return UnavailableError(f"{answer} The replies so far are kept. Try again later.")
        return InputError(f"{answer} Check `url` (it usually ends in /v1), `model` and `request`.")
