"""A lock on S3: an object that its holder keeps rewriting, and that others may take once it stops.

Every write is conditional, so of two contenders only one succeeds. Ages are by the server's clock.
"""

import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from threading import Lock

from sumsift import s3
from sumsift.background import repeated
from sumsift.errors import InputError, UnavailableError
from sumsift.storage.backends.base import WAITING, BusyError, Confirm

_RENEWALS = 6  # within a lease's length, so that a few may fail
_OVERTAKEN = (404, 409, 412)

log = logging.getLogger(__name__)


@contextmanager
def leased(address: s3.Address, seconds: float, *, wait: bool) -> Iterator[Confirm]:
    lease = _Lease(address, seconds)
    if not lease.take():
        if not wait:
            raise BusyError
        log.info(WAITING)
        while not lease.take():
            time.sleep(min(2, seconds / _RENEWALS))
    try:
        with repeated(lease.renew, seconds / _RENEWALS, despite=InputError):
            yield lease.renew
    finally:
        with suppress(InputError):  # then it is another's by now, or will lapse
            lease.give_up()


class _Lease:
    def __init__(self, address: s3.Address, seconds: float) -> None:
        self._address, self._seconds = address, seconds
        self._object = {"Bucket": address.bucket, "Key": address.key}
        self._holder = uuid.uuid4().hex
        self._one_thread = Lock()

    def take(self) -> bool:
        """Whether it is held now: it was free, had lapsed, or was this holder's already."""
        with self._one_thread:
            holder, etag, age = self._look()
            if holder is None:
                return self._write(IfNoneMatch="*")
            return (holder == self._holder or age > self._seconds) and self._write(IfMatch=etag)

    def renew(self) -> None:
        with self._one_thread:
            holder, etag, _ = self._look()
            if not (holder == self._holder and self._write(IfMatch=etag)):
                raise UnavailableError(f"another worker took over the lock {self._address}.")

    def give_up(self) -> None:
        self.renew()
        with s3.session(self._address) as client:
            client.delete_object(**self._object)

    def _look(self) -> tuple[str | None, str, float]:
        with s3.session(self._address, tolerate=404) as client:
            found = client.get_object(**self._object)
            now = parsedate_to_datetime(found["ResponseMetadata"]["HTTPHeaders"]["date"])
            holder = found["Body"].read().decode().partition(" ")[0]
            return holder, found["ETag"], (now - found["LastModified"]).total_seconds()
        return None, "", 0

    def _write(self, **condition: str) -> bool:
        with s3.session(self._address, tolerate=_OVERTAKEN) as client:
            # New content gives a new ETag, which fails whoever saw the old one lapse.
            client.put_object(**self._object, Body=f"{self._holder} {uuid.uuid4()}", **condition)
            return True
        # The write may have succeeded at a first attempt whose answer was lost.
        return self._look()[0] == self._holder
