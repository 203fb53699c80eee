"""Reading a server's HTTP response, in the forms that real servers give it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from sumsift.models.endpoint.replies import CUT_OFF, FAILED, REFUSED, REPETITIVE, TOO_LONG

OK, NO_CONNECTION, TIMED_OUT = 200, 0, -1  # the last two stand in for a status
_PASSING = (NO_CONNECTION, TIMED_OUT, OK, 408, 409, 429)
_ABOUT_THE_PROMPT = (400, 403, 413, 422, 451)  # OpenRouter's moderation answers 403

# Servers have many names for a normal end, such as "eos" and "end_turn", so these are the others.
_ENDINGS = {
    FAILED: re.compile("error|abort|cancel|insufficient|timeout"),
    REFUSED: re.compile("filter|safety|sensitive|recitation|prohibited|refusal|block|guardrail"),
    REPETITIVE: re.compile("repetition"),
    CUT_OFF: re.compile("length|max_tokens|context"),
}
_TOO_LONG = re.compile(
    r"context.{0,20}(length|window|size|limit)|(prompt|input|request).{0,20}too (long|large)"
    r"|(too many|\d) tokens|maximum.{0,30}(length|tokens)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Answer:
    """A chat completion, or else an error."""

    status: int
    problem: str | None = None
    text: str = field(default="", repr=False)
    prompt_tokens: int = 0  # that the server read, if it says
    error: str | None = field(default=None, repr=False)  # its own words, which may quote the prompt
    may_pass: bool = False  # whether the same request may succeed in a moment


def failure(status: int, error: str = "") -> Answer:
    if status not in _ABOUT_THE_PROMPT:
        return Answer(status, FAILED, error=error, may_pass=status in _PASSING or status >= 500)
    is_long = status == 413 or _TOO_LONG.search(error)
    return Answer(status, TOO_LONG if is_long else REFUSED, error=error)


def answer_of(status: int, content: str) -> Answer:
    body = parsed(content)
    match body:
        case [{"error": _} as first, *_]:  # Gemini's
            body = first
    match body:
        case {"error": {"code": int(code)} as error} if status == OK and 400 <= code < 600:
            return failure(code, _words(error))
        case {"error": error} if error:
            return failure(status, _words(error))
        case {"choices": [dict(choice), *_]} if status == OK:
            return _completion(choice, body)
    if status != OK:
        return failure(status, _words(body or content))
    if content.lstrip()[:1] in ("", "{"):
        return failure(OK, "no whole chat completion")
    return Answer(OK, FAILED, error="no chat completion")  # such as a web page


def parsed(content: str) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return None


def _completion(choice: dict[str, Any], body: dict[str, Any]) -> Answer:
    ending, message = str(choice.get("finish_reason")).lower(), choice.get("message")
    problem = next((name for name, pattern in _ENDINGS.items() if pattern.search(ending)), None)
    if problem in (REFUSED, REPETITIVE):
        return Answer(OK, problem)
    if problem == FAILED or choice.get("error"):
        return failure(OK, f"the finish reason {ending}")
    if not isinstance(message, dict):
        return Answer(OK, problem) if problem else failure(OK, "no message")
    if message.get("refusal"):
        return Answer(OK, REFUSED)
    match body:
        case {"usage": {"prompt_tokens": int(tokens)}}:
            return Answer(OK, problem, _text(message.get("content")), tokens)
    return Answer(OK, problem, _text(message.get("content")))


def _text(content: Any) -> str:
    """Mistral's content is a list of blocks, of which some are reasoning."""
    match content:
        case str(text) | {"type": "text", "text": str(text)}:
            # JSON can spell half of a surrogate pair, which no file can hold.
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        case list(blocks):
            return "".join(map(_text, blocks))
    return ""


def _words(error: Any) -> str:
    match error:
        case {"message": str(message), "param": str(field_name)}:
            return f"{field_name}: {message}"
        case {"message": words} | {"detail": words}:
            return str(words)
    return str(error)
