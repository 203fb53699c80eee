"""HTTP exchanges with one server, each bounded in time and tried again if that may help.

The `openai` package is not used: it sends what its OPENAI_* variables hold to any host, and its
timeout is for each read and not for the reply.
"""

import json
import os
import random
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import anyio
import httpx2  # unlike httpx, it trusts the system's certificates, such as a company's own

from sumsift.core.errors import InputError
from sumsift.core.loopback import is_loopback
from sumsift.models.endpoint import answers
from sumsift.models.endpoint.answers import NO_CONNECTION, TIMED_OUT, Answer
from sumsift.models.endpoint.replies import Request
from sumsift.models.endpoint.server import Server

RETRIES = 5  # of one request
FIRST_WAIT, _LONGEST_WAIT, _LISTING_SECONDS = 0.5, 120, 20


class Transport:
    """It follows no redirect, so neither the key nor a document goes to another host."""

    def __init__(self, server: Server) -> None:
        self._server, self.key = server, _key(server)
        headers = {"Content-Type": "application/json"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        limits = httpx2.Limits(max_connections=None)
        # A client that is given its transport reads no proxy from the environment.
        direct = httpx2.AsyncHTTPTransport(limits=limits) if is_loopback(server.url) else None
        self._http = httpx2.AsyncClient(
            headers=headers, timeout=None, limits=limits, transport=direct
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def listed(self, url: str) -> tuple[int, list[str] | None]:
        """The status of the route `models` at this address, and its names if it is a list."""
        status, content, _ = await self._exchange(f"{url}/models", None, _LISTING_SECONDS)
        with suppress(KeyError, TypeError):
            return status, [str(model["id"]) for model in answers.parsed(content)["data"]]
        return status, None

    async def completion(self, body: Request, *, patient: bool = True) -> tuple[Answer, float]:
        """The last answer, and the seconds that it took."""
        url, attempt = f"{self._server.url}/chat/completions", 0
        while True:
            started = time.monotonic()
            status, content, asked_wait = await self._exchange(url, body, self._server.timeout)
            answer = answers.answer_of(status, content)
            retries = min(1, RETRIES) if status == TIMED_OUT else RETRIES
            if not (patient and answer.may_pass and attempt < retries):
                return answer, time.monotonic() - started
            await anyio.sleep(asked_wait or FIRST_WAIT * 2**attempt * random.uniform(0.75, 1))
            attempt += 1

    async def _exchange(
        self, url: str, body: Request | None, seconds: float
    ) -> tuple[int, str, float]:
        """The status, the content, and the seconds that the server asks to be left alone."""
        method, content = ("POST", json.dumps(body)) if body else ("GET", None)
        try:
            with anyio.fail_after(seconds):
                response = await self._http.request(method, url, content=content)
        except TimeoutError:
            return TIMED_OUT, "", 0
        except (httpx2.RequestError, httpx2.InvalidURL) as error:
            return NO_CONNECTION, str(error), 0
        said = response.headers.get("Location", "") if response.is_redirect else response.text
        return response.status_code, said, _wait(response.headers.get("Retry-After", ""))


def _wait(retry_after: str) -> float:
    seconds = 0.0
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        seconds = float(retry_after)
    with suppress(ValueError):
        seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    return max(0, min(seconds, _LONGEST_WAIT))


def _key(server: Server) -> str:
    if not (name := server.api_key_variable):
        return ""
    if not (key := os.environ.get(name, "").strip()):
        raise InputError(f"the variable {name} is not set. Put the key for {server.host} in it.")
    if not re.fullmatch("[!-~]+", key):
        raise InputError(f"the key in {name} has a space or a character that no key has. Check it.")
    return key
