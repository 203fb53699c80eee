"""Corpora on S3 and on the Hugging Face Hub. A listing tells whether a file has changed.

fsspec's `HfFileSystem` is not used: it neither pins a branch to a commit nor keeps its downloads.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self
from urllib.parse import unquote

from sumsift.core import s3
from sumsift.core.errors import InputError, UnavailableError
from sumsift.corpus.discovery.files import is_data

_COMMIT = re.compile("[0-9a-f]{40}")
_HUB_ADDRESS = re.compile(
    r"hf://datasets/(?P<repository>[^/@]+/[^/@]+)"
    r"@(?P<revision>refs/(?:convert|pr)/[^/]+|[^/]+)(?:/(?P<path>.*))?"
)
# The path that was listed, the name of its bucket or data set, and each file's location and ETag.
_Listing = tuple[PurePosixPath, str, Mapping[str, tuple[str, str | None]]]


class HubAddress(NamedTuple):
    repository: str
    revision: str
    path: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _HUB_ADDRESS.fullmatch(text)):
            raise InputError(
                f"{text} needs the form hf://datasets/OWNER/NAME@REVISION[/PATH]. The revision "
                "(a commit, a tag or a branch such as main) says which version of the data to read."
            )
        path = (found["path"] or "").strip("/")
        return cls(found["repository"], unquote(found["revision"]), path)

    def __str__(self) -> str:
        return f"hf://datasets/{self.repository}@{self.revision}/{self.path}".rstrip("/")


class RemoteFile(NamedTuple):
    location: str
    etag: str | None  # on S3. A location on the Hub names its commit.
    below: PurePosixPath  # its path within the corpus
    corpus: str  # the name of the folder that was given, if one was


def is_remote(path: str) -> bool:
    return path.startswith(("hf://", "s3://"))


def list_files(path: str) -> Iterator[RemoteFile]:
    """The data files that an address or a pattern stands for. Nothing is downloaded."""
    from fsspec.utils import glob_translate

    names = path.split("/")
    fixed = next((n for n, name in enumerate(names) if "*" in name), len(names))
    pattern = re.compile(glob_translate("/".join(filter(None, names[fixed:])) or "*"))
    list_below = _list_bucket if s3.is_address(path) else _list_hub
    root, corpus, files = list_below("/".join(names[:fixed]))
    for key, (location, etag) in sorted(files.items()):
        below = PurePosixPath(key).relative_to(root)
        if not below.name:
            yield RemoteFile(location, etag, PurePosixPath(root.name), "")
        elif is_data(below) and any(pattern.match(str(p)) for p in (below, *below.parents[:-1])):
            yield RemoteFile(location, etag, below, root.name or corpus)


def download(location: str, etag: str | None) -> Path:
    """A local copy of the file, fetched if there is none yet."""
    if etag is None:
        return _download_from_hub(HubAddress.parse(location))
    address = s3.Address.parse(location)
    file = Path(_scratch(location, etag).name, PurePosixPath(address.key).name)
    if not file.exists():
        s3.download(address, file)
        if s3.etag_of(address) != etag:
            file.unlink()
            raise InputError(f"{location} changed while it was read. Run the command again.")
    return file


def _list_bucket(given: str) -> _Listing:
    address = s3.Address.parse(given)
    etags = {address / name: listed.etag for name, listed in s3.list_below(address).items()}
    if not etags and address.key and (etag := s3.etag_of(address)):
        etags = {address: etag}
    if not etags:
        raise InputError(f"{address} does not exist. Check the address.")
    files = {each.key: (str(each), etag) for each, etag in etags.items()}
    return PurePosixPath(address.key), address.bucket, files


def _list_hub(given: str) -> _Listing:
    address = HubAddress.parse(given)
    with _explained(address):
        commit, everything = _hub_files(address)
    files = {
        file: (str(HubAddress(address.repository, commit, file)), None)
        for file in everything
        if PurePosixPath(file).is_relative_to(address.path)
    }
    if not files:
        top = ", ".join(sorted({file.split("/")[0] for file in everything})[:20]) or "nothing"
        raise InputError(f"{address} does not exist. At its top the data set has: {top}.")
    return PurePosixPath(address.path), address.repository.split("/")[1], files


def _hub_files(address: HubAddress) -> tuple[str, list[str]]:
    """The revision's commit, and its files. A commit never changes, so it is listed only once."""
    from huggingface_hub import HfApi, RepoFile, cached_assets_path, try_to_load_from_cache
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    (repository, commit, path), api = address, HfApi(_endpoint())
    validate_repo_id(repository)
    if not _COMMIT.fullmatch(commit):
        commit = str(api.dataset_info(repository, revision=commit, timeout=30).sha)
    cached = try_to_load_from_cache(repository, path, revision=commit, repo_type="dataset")
    if isinstance(cached, str):  # the address is one file, which is already here
        return commit, [path]
    listing = cached_assets_path("sumsift", repository, commit) / "files.json"
    with suppress(FileNotFoundError, ValueError):
        return commit, json.loads(listing.read_bytes())
    # The `siblings` of dataset_info are cut short in a large repository.
    tree = api.list_repo_tree(repository, revision=commit, repo_type="dataset", recursive=True)
    files = [entry.path for entry in tree if isinstance(entry, RepoFile)]
    listing.write_text(json.dumps(files), encoding="utf-8")
    return commit, files


def _download_from_hub(address: HubAddress) -> Path:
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
def _explained(address: HubAddress) -> Iterator[None]:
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


@lru_cache(maxsize=32)
def _scratch(location: str, etag: str) -> TemporaryDirectory[str]:
    """Reading takes several passes, so the last few objects stay. The others delete themselves."""
    return TemporaryDirectory(prefix="sumsift-")
