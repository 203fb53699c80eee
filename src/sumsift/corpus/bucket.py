"""Corpora on S3. A listing tells whether an object has changed, so only new ones are fetched."""

from functools import lru_cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from sumsift import s3
from sumsift.errors import InputError


def list_files(given: str) -> dict[s3.Address, str]:
    """The object at the address, or all those below it, each with its ETag."""
    address = s3.Address.parse(given)
    if below := s3.list_below(address):
        return {address / name: listed.etag for name, listed in sorted(below.items())}
    if address.key and (etag := s3.etag_of(address)):
        return {address: etag}
    raise InputError(f"{address} does not exist. Check the address.")


def download(location: str, etag: str) -> Path:
    address = s3.Address.parse(location)
    file = Path(_scratch(location, etag).name, PurePosixPath(address.key).name)
    if not file.exists():
        s3.download(address, file)
        if s3.etag_of(address) != etag:
            file.unlink()
            raise InputError(f"{location} changed while it was read. Run the command again.")
    return file


@lru_cache(maxsize=32)
def _scratch(location: str, etag: str) -> TemporaryDirectory[str]:
    """Reading takes several passes, so the last few objects stay. The others delete themselves."""
    return TemporaryDirectory(prefix="sumsift-")
