"""The settings of a server, and the size of a prompt for one."""

from urllib.parse import urlsplit

from pydantic import Field, JsonValue, PositiveFloat, field_validator

from sumsift.core.settings import Settings, SmallCount
from sumsift.models.prompts import Message, PromptSettings

BYTES_PER_TOKEN = 4  # the server's tokeniser is unknown
_MESSAGE_TOKENS = 4  # that a chat template puts around each message


class Server(Settings):
    """Where a model is served, and how to ask it."""

    url: str
    model: str = Field(min_length=1, coerce_numbers_to_str=True)
    api_key_variable: str | None = None
    concurrency: SmallCount = 4
    timeout: PositiveFloat = 300  # seconds, from sending a request to its last byte
    request: dict[str, JsonValue] = Field(default_factory=dict)  # None removes one of our fields

    @field_validator("url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in parts.netloc or parts.query:
            raise ValueError(
                "the address is stored and logged, so it may hold no password and no query. "
                "Put the key in an environment variable, and name that in api_key_variable."
            )
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give the server's address, such as http://127.0.0.1:8080/v1.")
        return url.rstrip("/").removesuffix("/chat/completions")

    @field_validator("api_key_variable")
    @classmethod
    def _is_not_the_key_itself(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and name.isupper()):
            raise ValueError(
                "give the name of an environment variable, in capitals, such as MY_KEY. "
                "The key itself must not be in this file."
            )
        return name

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc


class PromptedServer(Server, PromptSettings):
    """A server, and the prompt that it is sent with each document."""


def estimated_tokens(messages: list[Message]) -> int:
    size = sum(len(message["content"].encode()) for message in messages)
    return size // BYTES_PER_TOKEN + _MESSAGE_TOKENS * len(messages)
