"""Data sets on the Hugging Face Hub, always at a stated revision."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self
from urllib.parse import unquote

from sumsift.errors import InputError, UnavailableError

_ADDRESS = re.compile(
    r"hf://datasets/(?P<repository>[^/@]+/[^/@]+)"
    r"@(?P<revision>refs/(?:convert|pr)/[^/]+|[^/]+)(?:/(?P<path>.*))?"
)


class Address(NamedTuple):
    repository: str
    revision: str
    path: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _ADDRESS.fullmatch(text)):
            raise InputError(
                f"{text} needs the form hf://datasets/OWNER/NAME@REVISION[/PATH]. The revision "
                "(a commit, a tag or a branch such as main) says which version of the data to read."
            )
        path = (found["path"] or "").strip("/")
        return cls(found["repository"], unquote(found["revision"]), path)

    def __str__(self) -> str:
        return f"hf://datasets/{self.repository}@{self.revision}/{self.path}".rstrip("/")


def is_address(path: str) -> bool:
    return path.startswith("hf://")


def list_files(address: Address) -> tuple[Address, list[str]]:
    """The address with its revision resolved to a commit, and the files at or below it."""
    from huggingface_hub import HfApi

    with _explained(address):
        info = HfApi(_endpoint()).dataset_info(
            address.repository, revision=address.revision, timeout=30
        )
    everything = sorted(sibling.rfilename for sibling in info.siblings or ())
    files = [file for file in everything if PurePosixPath(file).is_relative_to(address.path)]
    if not files:
        top = ", ".join(sorted({file.split("/")[0] for file in everything})[:20]) or "nothing"
        raise InputError(f"{address} does not exist. At its top the data set has: {top}.")
    return address._replace(revision=str(info.sha)), files


def download(address: Address) -> Path:
    """The file in the Hub's own cache, fetched if it is not there yet."""
    from huggingface_hub import hf_hub_download

    with _explained(address):
        file = hf_hub_download(
            address.repository,
            address.path,
            repo_type="dataset",
            revision=address.revision,
            endpoint=_endpoint(),
        )
    return Path(file)


def _endpoint() -> str | None:
    # The library reads this only once, on import.
    return os.environ.get("HF_ENDPOINT", "").rstrip("/") or None


@contextmanager
def _explained(address: Address) -> Iterator[None]:
    from huggingface_hub import errors
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    try:
        yield
    except errors.RevisionNotFoundError:
        raise InputError(
            f"{address}: there is no revision '{address.revision}'. Give a commit, tag or branch."
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"{address}: the data set was not found, or is not open to you. Check its name; "
            "if it is private or gated, ask for access and set HF_TOKEN."
        ) from None
    except (OSError, httpx.HTTPError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise UnavailableError(
            f"{address} could not be fetched ({reason}). Check the network and HF_ENDPOINT."
        ) from None
