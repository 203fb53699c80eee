"""Requests to the server. No error that leaves this file holds the key."""

import os
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

import openai

from sumsift.errors import InputError, UnavailableError, suggest
from sumsift.models.endpoint.model import Endpoint
from sumsift.models.endpoint.replies import CUT_OFF, EMPTY, REFUSED, Reply, Request

RETRIES = 5  # of one request; the library waits as long as Retry-After says
_CHECK_SECONDS, _QUOTED_CHARACTERS = 20, 300
_TOO_LONG = re.compile(r"context|too long|too large|maximum.{0,30}(length|tokens)", re.IGNORECASE)
_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)

Result = TypeVar("Result")


class Client:
    def __init__(self, settings: Endpoint) -> None:
        self._settings, self._key = settings, _key(settings)
        # The library would otherwise send OPENAI_API_KEY and its organisation to any host.
        headers: dict[str, Any] = dict.fromkeys(
            ["OpenAI-Organization", "OpenAI-Project"], openai.omit
        )
        self._client = openai.OpenAI(
            base_url=settings.url,
            api_key=self._key or "none",
            default_headers=headers,
            timeout=settings.timeout,
            max_retries=RETRIES,
        )

    def close(self) -> None:
        self._client.close()

    def models(self) -> list[str]:
        """The names that it lists, if any. This is free, and finds a dead server or a wrong key."""
        quick = self._client.with_options(max_retries=1, timeout=_CHECK_SECONDS)

        def listed() -> list[str]:
            try:
                return [model["id"] for model in quick.get("/models", cast_to=object)["data"]]  # type: ignore[index]
            except (openai.APIStatusError, KeyError, TypeError, ValueError) as error:
                if isinstance(error, openai.AuthenticationError):
                    raise
                return []  # a server need not have this route, nor let every key use it

        return self._explained(listed)

    def ask(self, request: Request) -> Reply:
        started = time.monotonic()
        create, body = self._client.chat.completions.create, dict(request)
        own = {"model": body.pop("model"), "messages": body.pop("messages")}
        completion = self._explained(lambda: create(**own, extra_body=body))
        if not getattr(completion, "choices", None):
            raise InputError(
                f"{self._settings.url} answered, but not with a chat completion. "
                "Check `url`, which usually ends in /v1."
            )
        choice = completion.choices[0]
        text = _THINKING.sub("", choice.message.content or "").strip()
        seconds = time.monotonic() - started
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return Reply("", REFUSED, seconds)
        problem = CUT_OFF if choice.finish_reason == "length" else None if text else EMPTY
        return Reply(text, problem, seconds)

    def _explained(self, call: Callable[[], Result]) -> Result:
        try:
            return call()
        except openai.APIError as error:
            failure = error
        # Outside the handler, so that the library's error, with its headers, is not attached.
        raise self._error(failure)

    def _error(self, error: openai.APIError) -> InputError:
        settings, status = self._settings, getattr(error, "status_code", 0)
        if isinstance(error, openai.APITimeoutError):
            return UnavailableError(
                f"{settings.url} did not answer in time. Raise `timeout`, or lower `concurrency`."
            )
        if not status:
            return UnavailableError(
                f"cannot reach {settings.url}. Start the server, or check `url`."
            )
        if status in (401, 403):  # not quoted: servers repeat a part of the key
            fix = f"Check the key in {settings.api_key_variable}."
            if not self._key:
                fix = "Put a key in an environment variable, and name that in api_key_variable."
            return InputError(f"{settings.host} refused access (status {status}). {fix}")
        said = str(
            error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        )
        said = said.replace(self._key, "***") if self._key else said
        answer = f"{settings.host} answered {status}: {said[:_QUOTED_CHARACTERS]!a}."
        if status in (400, 413, 422) and _TOO_LONG.search(said):
            return InputError(
                f"a prompt is longer than the model's context. {answer} Set or lower "
                "source_tokens, or lower `examples` or decode.max_tokens."
            )
        if status in (408, 409, 429) or status >= 500:
            return UnavailableError(f"{answer} The replies so far are kept. Try again later.")
        if status == 404 and (names := self.models()) and settings.model not in names:
            return InputError(
                f"{settings.host} has no model '{settings.model}'. {suggest(settings.model, names)}"
            )
        return InputError(f"{answer} Check `url` (it usually ends in /v1), `model` and `request`.")


def _key(settings: Endpoint) -> str:
    if not (name := settings.api_key_variable):
        return ""
    if not (key := os.environ.get(name, "").strip()):
        raise InputError(f"the variable {name} is not set. Put the key for {settings.host} in it.")
    if not re.fullmatch("[!-~]+", key):
        raise InputError(f"the key in {name} has a space or a character that no key has. Check it.")
    return key
