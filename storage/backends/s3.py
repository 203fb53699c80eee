"""A store's files on S3, with a local cache of those that this machine has used."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sumsift import s3
from sumsift.background import repeated
from sumsift.errors import InputError
from sumsift.parallel import in_parallel
from sumsift.storage.backends.base import LOCK, Confirm, LocalBackend
from sumsift.storage.backends.lease import leased
from sumsift.storage.files import sizes_in

_CHECKPOINTS = "*.safetensors"  # the other files beside them are made again on resuming


@dataclass(frozen=True)
class S3Backend:
    address: s3.Address
    root: Path
    lease_seconds: float = 60

    def read(self, name: str) -> bytes | None:
        place = self.address / name
        with s3.session(place, tolerate=404) as client:
            return bytes(client.get_object(Bucket=place.bucket, Key=place.key)["Body"].read())
        return None

    def write(self, name: str, text: str) -> None:
        place = self.address / name
        with s3.session(place) as client:
            client.put_object(Bucket=place.bucket, Key=place.key, Body=text.encode())

    def sizes(self, folder: str) -> dict[str, int]:
        return {name: found.size for name, found in s3.list_below(self.address / folder).items()}

    def remove(self, folder: str) -> None:
        shutil.rmtree(self.root / folder, ignore_errors=True)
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

    def publish(self, folder: str) -> None:
        list(in_parallel(self._upload, [f"{folder}/{n}" for n in sizes_in(self.root / folder)]))

    @contextmanager
    def locked(self, folder: str, *, wait: bool = True) -> Iterator[Confirm]:
        with (
            LocalBackend(self.root).locked(folder, wait=wait),  # since processes share the cache
            leased(self.address / folder / LOCK, self.lease_seconds, wait=wait) as confirm,
        ):
            yield confirm

    @contextmanager
    def mirrored(self, folder: str, confirm: Confirm) -> Iterator[Path]:
        local = self.root / folder
        shutil.rmtree(local, ignore_errors=True)  # another machine may have got further since
        if self.sizes(folder):
            self._download(folder, local)

        def versions() -> set[tuple[str, int]]:
            return {(file.name, file.stat().st_mtime_ns) for file in local.glob(_CHECKPOINTS)}

        def upload_new() -> None:
            for name, written in versions() - uploaded:
                confirm()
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
