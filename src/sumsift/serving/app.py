"""The routes of the server, who may use them, and the shape of its errors."""

import asyncio
import logging
import secrets
import time
import traceback
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, StrictBool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException as RoutingError
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sumsift.core.errors import InputError
from sumsift.models.endpoint.replies import FAILED
from sumsift.serving.answers import Question, ServedSummary, Text
from sumsift.serving.batching import Batcher, QueueError
from sumsift.serving.chat import ChatRequest, completion, completion_events

MOST_BYTES, MOST_DOCUMENTS = 2_000_000, 64  # of a request
MOST_WAITING, BATCH_SIZE = 256, 16  # documents

_PAGE_FILES = {"/": "index.html", "/page.css": "page.css", "/page.js": "page.js"}
_OPEN_TO_ALL = {"/health", *_PAGE_FILES}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class SummarizeRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    documents: list[Text] = Field(min_length=1, max_length=MOST_DOCUMENTS, fail_fast=True)
    check: StrictBool = False


class SummarizeReply(BaseModel):
    summaries: list[ServedSummary]


def create_app(
    batcher: Batcher[Question, ServedSummary],
    prepare_check: Callable[[], None],
    name: str,
    is_outdated: Callable[[], bool],
    hosts: Sequence[str],
    token: str = "",
) -> FastAPI:
    """With a token, any `Host` is accepted, as a proxy needs. Without one, only `hosts` are."""
    app = FastAPI(
        title="sumsift",
        version=version("sumsift"),
        docs_url=None,  # those pages load their scripts from other hosts
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MOST_BYTES,
        exception_handlers={
            RequestValidationError: _invalid,
            RoutingError: _refused,
            QueueError: _unavailable,
            InputError: _unavailable,
            Exception: _failed,
        },
    )
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["*"] if token else hosts)
    app.add_middleware(_Gate, token=token)
    page, started = StaticFiles(packages=[(__package__, "page")]), int(time.time())

    async def page_file(request: Request) -> Response:
        return await page.get_response(_PAGE_FILES[request.scope["path"]], request.scope)

    for path in _PAGE_FILES:
        app.add_route(path, page_file, include_in_schema=False)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        limits = {"bytes": MOST_BYTES, "documents": MOST_DOCUMENTS, "waiting": MOST_WAITING}
        state = {"waiting": batcher.waiting, "outdated": is_outdated(), "limits": limits}
        return {"status": "ok", **state}

    @app.post("/summarize", response_model_exclude_unset=True)
    async def summarize(body: SummarizeRequest, request: Request) -> SummarizeReply:
        if body.check:
            await asyncio.to_thread(prepare_check)  # meanwhile, the others are answered
        questions = [Question(document, body.check) for document in body.documents]
        return SummarizeReply(summaries=await _asked(batcher, questions, request))

    @app.get("/v1/models")
    async def models() -> dict[str, Any]:
        model = {"id": name, "object": "model", "created": started, "owned_by": "sumsift"}
        return {"object": "list", "data": [model]}

    @app.post("/v1/chat/completions")
    async def chat(body: ChatRequest, request: Request) -> Response:
        [answer] = await _asked(batcher, [Question(body.document)], request)
        if answer.prediction is None:
            status = 502 if answer.problem == FAILED else 422
            raise HTTPException(status, f"messages: no summary ({answer.problem or 'no text'}).")
        if body.stream:
            events = completion_events(answer, name)
            return StreamingResponse(events, media_type="text/event-stream")
        return JSONResponse(completion(answer, name))

    return app


async def _asked(
    batcher: Batcher[Question, ServedSummary], questions: list[Question], request: Request
) -> list[ServedSummary]:
    """The answers. If the client leaves first, its documents leave the queue."""
    answers = asyncio.wrap_future(batcher.submit(questions))
    leaving = asyncio.ensure_future(request.receive())  # all that can follow the body
    leaving.add_done_callback(lambda _: answers.cancel())
    try:
        await asyncio.wait([answers])
    finally:
        leaving.cancel()
    if answers.cancelled():
        raise HTTPException(499, "The client has left.")
    return answers.result()


class _Gate:
    """Checks a request's token and type before its body is read, and sets each reply's headers."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        given = headers.get("authorization", "").encode("latin-1").partition(b" ")[2].strip()
        is_open = not self._token or scope["path"] in _OPEN_TO_ALL
        if not (is_open or secrets.compare_digest(given, self._token)):
            message = "Authorization: give the server's token, as 'Bearer TOKEN'."
            return _error(401, message, "Authorization", {"WWW-Authenticate": "Bearer"})
        # Another site's page can post a form here, but not JSON.
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if scope["method"] == "POST" and kind != "application/json":
            return _error(415, "Content-Type: it must be application/json.", "Content-Type")
        return None


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """Unlike FastAPI's own reply, it does not send the documents back."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return _error(400, f"body: it is not JSON ({first['ctx']['error']}).", "body")
    field = ".".join(map(str, first["loc"][1:]))[:200] or "body"
    status = 413 if first["type"] == "too_long" else 422
    return _error(status, f"{field}: {first['msg'].removeprefix('Value error, ')}.", field)


async def _refused(request: Request, error: RoutingError) -> Response:
    return _error(error.status_code, error.detail, None, error.headers)


async def _unavailable(request: Request, error: Exception) -> Response:
    return _error(503, str(error), None, {"Retry-After": "5"})


async def _failed(request: Request, error: Exception) -> Response:
    """Without the words of a library's error, which may quote a document."""
    places = "".join(traceback.format_tb(error.__traceback__))
    log.error("A request failed with %s, at:\n%s", type(error).__name__, places)
    return _error(500, "The request failed. The server's log says where.", None)


def _error(status: int, message: str, field: str | None, headers: Any = None) -> Response:
    """In OpenAI's shape, which its clients show."""
    kind = "server_error" if status >= 500 else "invalid_request_error"
    error = {"message": message, "type": kind, "param": field, "code": None}
    return JSONResponse({"error": error}, status, headers)
