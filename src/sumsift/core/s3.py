"""Objects on S3, or on any server that speaks its protocol. boto3 finds the endpoint and keys.

s3fs would tie the user's botocore to a few releases, and obstore gives wrong keys and an outage the
same error. Neither tells the server's time, by which a lease expires.
"""

import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from sumsift.core.errors import InputError, UnavailableError, needs_extra
from sumsift.core.loopback import is_loopback

NOT_FOUND = (404,)

_SCHEME = "s3://"
_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
# These may come with the status 400. The last two report an upload that broke off.
_TRANSIENT_CODES = {"RequestTimeout", "SlowDown", "Throttling", "IncompleteBody", "BadDigest"}


class Address(NamedTuple):
    bucket: str
    key: str

    @classmethod
    def parse(cls, text: str) -> Self:
        bucket, _, key = text.removeprefix(_SCHEME).partition("/")
        if ":" in bucket or "@" in bucket:  # and so the address must not be shown
            raise InputError(
                "an s3:// address starts with its bucket. Give keys as AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, and a server of your own as AWS_ENDPOINT_URL."
            )
        return cls(bucket, key.strip("/"))

    def __truediv__(self, name: str) -> Self:
        return self._replace(key=f"{self.key}/{name}".strip("/"))

    def __str__(self) -> str:
        return f"{_SCHEME}{self.bucket}/{self.key}".rstrip("/")


class Listed(NamedTuple):
    etag: str
    size: int


def is_address(path: str) -> bool:
    return path.startswith(_SCHEME)


def list_below(folder: Address) -> dict[str, Listed]:
    """Every object in the folder or deeper, by its path from there."""
    prefix = f"{folder.key}/".lstrip("/")
    with session(folder) as client:
        pages = client.get_paginator("list_objects_v2").paginate(
            Bucket=folder.bucket, Prefix=prefix
        )
        return {
            each["Key"].removeprefix(prefix): Listed(each["ETag"].strip('"'), each["Size"])
            for page in pages
            for each in page.get("Contents", ())
            if not each["Key"].endswith("/")
        }


def etag_of(address: Address) -> str | None:
    """It changes whenever the object's content does. None if there is no such object."""
    with session(address, tolerate=NOT_FOUND) as client:
        return str(client.head_object(Bucket=address.bucket, Key=address.key)["ETag"].strip('"'))
    return None


def download(address: Address, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with session(address) as client:
        client.download_file(address.bucket, address.key, str(file))  # through a temporary name


@contextmanager
def session(address: Address, tolerate: Container[int] = ()) -> Iterator[Any]:
    """The client. A tolerated HTTP status leaves the block; other failures get a message."""
    with needs_extra("s3", "an s3:// address"):
        from boto3.exceptions import RetriesExceededError
        from botocore import exceptions
        from urllib3.exceptions import HTTPError

    # boto3's own messages may quote the endpoint, with a password in it.
    try:
        yield _client(tuple(item for item in os.environ.items() if item[0].startswith("AWS_")))
    except exceptions.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        code = error.response["Error"].get("Code", status)
        if status in tolerate and code != "NoSuchBucket":
            return
        answer = f"S3 answered {code} for {address}."
        if status in _TRANSIENT_STATUSES or code in _TRANSIENT_CODES:
            raise UnavailableError(f"{answer} Check its server.") from None
        raise InputError(f"{answer} Check the address, and that your keys may use it.") from None
    except (
        RetriesExceededError,
        exceptions.IncompleteReadError,
        exceptions.ResponseStreamingError,
        exceptions.FlexibleChecksumError,
        HTTPError,
    ):
        raise UnavailableError(
            f"the transfer of {address} broke off. Check the network, and try again."
        ) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError):
        raise UnavailableError(
            f"{address} could not be reached. Check the network and AWS_ENDPOINT_URL."
        ) from None
    except exceptions.BotoCoreError as error:
        raise InputError(
            f"{address} cannot be used ({type(error).__name__}). Check the address, and set "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
        ) from None


@cache
def _client(environment: tuple[tuple[str, str], ...]) -> Any:
    """One for each environment: a client reads it only when it is made."""
    from boto3.session import Session
    from botocore.config import Config

    config = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=32)
    try:
        client = Session().client("s3", config=config)
        if is_loopback(client.meta.endpoint_url):  # `no_proxy` misses [::1] and a profile's address
            return Session().client("s3", config=config.merge(Config(proxies={})))
        return client
    except ValueError:
        raise InputError("AWS_ENDPOINT_URL has the form https://HOST:PORT. Correct it.") from None
