"""The storage backend for S3, and the lease that is its lock."""

import logging
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import ClassVar

from sumsift.core import s3
from sumsift.core.errors import InputError, UnavailableError
from sumsift.core.files import sizes_in
from sumsift.core.parallel import in_parallel, repeated
from sumsift.storage.backends.base import LOCK, WAITING, BusyError, CheckLock, StorageBackend

_CHECKPOINTS = "*.safetensors"  # the other files beside them are made again on resuming
_RENEWALS = 6  # within a lease's length, so that a few may fail
_LOST_RACE = (404, 409, 412)


@dataclass(frozen=True)
class S3Backend(StorageBackend):
    """Files on S3. `root` caches those that this machine has used."""

    is_remote: ClassVar[bool] = True

    address: s3.Address
    lease_seconds: float = 60

    def read(self, name: str) -> bytes | None:
        place = self.address / name
        with s3.session(place, tolerate=s3.NOT_FOUND) as client:
            return bytes(client.get_object(Bucket=place.bucket, Key=place.key)["Body"].read())
        return None

    def write(self, name: str, text: str) -> None:
        place = self.address / name
        with s3.session(place) as client:
            client.put_object(Bucket=place.bucket, Key=place.key, Body=text.encode())

    def sizes(self, folder: str) -> dict[str, int]:
        return {name: found.size for name, found in s3.list_below(self.address / folder).items()}

    def remove(self, folder: str) -> None:
        super().remove(folder)
        for name in self.sizes(folder).keys() - {LOCK}:  # which its holder removes
            place = self.address / folder / name
            with s3.session(place) as client:
                client.delete_object(Bucket=place.bucket, Key=place.key)

    def fetch(self, folder: str) -> Path:
        local = self.root / folder
        if not local.is_dir():
            local.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=local.parent) as scratch:
                self._download(folder, Path(scratch, "whole"))
                try:
                    Path(scratch, "whole").rename(local)
                except OSError:
                    if not local.is_dir():  # or another process has fetched it meanwhile
                        raise
        return local

    def upload(self, folder: str) -> None:
        list(in_parallel(self._upload, [f"{folder}/{n}" for n in sizes_in(self.root / folder)]))

    @contextmanager
    def locked(self, folder: str, *, wait: bool = True) -> Iterator[CheckLock]:
        with (
            super().locked(folder, wait=wait),  # since processes share the cache
            Lease(self.address / folder / LOCK, self.lease_seconds).held(wait=wait) as check_lock,
        ):
            yield check_lock

    @contextmanager
    def mirrored(self, folder: str, check_lock: CheckLock) -> Iterator[Path]:
        local = self.root / folder
        shutil.rmtree(local, ignore_errors=True)  # another machine may have got further since
        if self.sizes(folder):
            self._download(folder, local)

        def versions() -> set[tuple[str, int]]:
            return {(file.name, file.stat().st_mtime_ns) for file in local.glob(_CHECKPOINTS)}

        def upload_new() -> None:
            for name, written in versions() - uploaded:
                check_lock()
                self._upload(f"{folder}/{name}")
                uploaded.add((name, written))

        uploaded = versions()
        try:
            with repeated(upload_new, 1, despite=InputError):
                yield local
        except Exception:
            with suppress(InputError):
                upload_new()
            raise

    def _download(self, folder: str, local: Path) -> None:
        def download(name: str) -> None:
            if not (local / name).resolve().is_relative_to(local.resolve()):
                raise InputError(f"{self.address / folder / name} is not sumsift's. Remove it.")
            s3.download(self.address / folder / name, local / name)

        local.mkdir(parents=True)
        list(in_parallel(download, self.sizes(folder)))

    def _upload(self, name: str) -> None:
        place = self.address / name
        # From an open file, because training may replace a checkpoint in the middle of this.
        with s3.session(place) as client, (self.root / name).open("rb") as file:
            client.upload_fileobj(file, place.bucket, place.key)


class Lease:
    """A lock on S3: an object that its holder keeps rewriting. Others may take it once it expires.

    Every write is conditional, so only one contender succeeds. Ages are by the server's clock.
    """

    def __init__(self, address: s3.Address, seconds: float) -> None:
        self._address, self._seconds = address, seconds
        self._object = {"Bucket": address.bucket, "Key": address.key}
        self._holder = uuid.uuid4().hex
        self._mutex = Lock()

    @contextmanager
    def held(self, *, wait: bool) -> Iterator[CheckLock]:
        if not self._acquire():
            if not wait:
                raise BusyError
            logging.getLogger(__name__).info(WAITING)
            while not self._acquire():
                time.sleep(min(2, self._seconds / _RENEWALS))
        try:
            with repeated(self._renew, self._seconds / _RENEWALS, despite=InputError):
                yield self._renew
        finally:
            with suppress(InputError):  # then another worker has it, or it will expire
                self._renew()
                with s3.session(self._address) as client:
                    client.delete_object(**self._object)

    def _acquire(self) -> bool:
        """Whether it is held now: it was free, had expired, or was this holder's already."""
        with self._mutex:
            holder, etag, age = self._read()
            if holder is None:
                return self._write(IfNoneMatch="*")
            return (holder == self._holder or age > self._seconds) and self._write(IfMatch=etag)

    def _renew(self) -> None:
        with self._mutex:
            holder, etag, _ = self._read()
            if not (holder == self._holder and self._write(IfMatch=etag)):
                raise UnavailableError(f"another worker took over the lock {self._address}.")

    def _read(self) -> tuple[str | None, str, float]:
        """The holder, the ETag and the age in seconds."""
        with s3.session(self._address, tolerate=s3.NOT_FOUND) as client:
            found = client.get_object(**self._object)
            now = parsedate_to_datetime(found["ResponseMetadata"]["HTTPHeaders"]["date"])
            holder = found["Body"].read().decode().partition(" ")[0]
            return holder, found["ETag"], (now - found["LastModified"]).total_seconds()
        return None, "", 0

    def _write(self, **condition: str) -> bool:
        with s3.session(self._address, tolerate=_LOST_RACE) as client:
            # New content gives a new ETag, which fails whoever saw the old one expire.
            client.put_object(**self._object, Body=f"{self._holder} {uuid.uuid4()}", **condition)
            return True
        # The write may have succeeded at a first attempt whose answer was lost.
        return self._read()[0] == self._holder
