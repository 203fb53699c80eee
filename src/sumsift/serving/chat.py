"""The part of OpenAI's chat API that a summariser can answer."""

import json
import time
import uuid
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, StrictBool, field_validator

from sumsift.models.endpoint.replies import CUT_OFF
from sumsift.serving.answers import ServedSummary, Text


class ChatMessage(BaseModel):
    role: str
    content: Text | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _parts_as_one(cls, content: Any) -> Any:
        if not isinstance(content, list):
            return content
        texts = [part.get("text") if isinstance(part, dict) else None for part in content]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("only parts of the type 'text' can be summarised")
        return "\n".join(map(str, texts))


class ChatRequest(BaseModel):
    """Other fields, such as `model` and `temperature`, are ignored: the export sets all that."""

    messages: list[ChatMessage]
    stream: StrictBool | None = False
    n: Literal[1] | None = 1

    @field_validator("messages")
    @classmethod
    def _end_with_a_document(cls, messages: list[ChatMessage]) -> list[ChatMessage]:
        if not (messages and messages[-1].role == "user" and (messages[-1].content or "").strip()):
            raise ValueError("the last message must be the user's, and hold the document")
        return messages

    @property
    def document(self) -> str:
        return self.messages[-1].content or ""


def completion(answer: ServedSummary, model: str) -> dict[str, Any]:
    message = {"role": "assistant", "content": answer.prediction}
    choice = {"index": 0, "message": message, "finish_reason": _ending(answer)}
    return _head("chat.completion", model) | {"choices": [choice], "warnings": answer.warnings}


def completion_events(answer: ServedSummary, model: str) -> Iterator[str]:
    """The summary comes in one piece: a beam search and the check of figures need all of it."""
    head = _head("chat.completion.chunk", model)
    steps = [({"role": "assistant", "content": answer.prediction}, None), ({}, _ending(answer))]
    for delta, ending in steps:
        choice = {"index": 0, "delta": delta, "finish_reason": ending}
        yield f"data: {json.dumps(head | {'choices': [choice]})}\n\n"
    yield "data: [DONE]\n\n"


def _head(kind: str, model: str) -> dict[str, Any]:
    name = f"chatcmpl-{uuid.uuid4().hex}"
    return {"id": name, "object": kind, "created": int(time.time()), "model": model}


def _ending(answer: ServedSummary) -> str:
    return "length" if answer.problem == CUT_OFF else "stop"
