"""Recognising a full disk, which every library reports in its own way, or not at all."""

import errno
import re
import shutil
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sumsift.core.errors import DiskFullError, InputError

_NO_SPACE = re.compile(
    "No space left on device|not enough space on the disk|disk is full|Disk quota exceeded"
)
_FULL_BYTES = 2**20


def is_full(place: Path) -> bool:
    return _free_bytes(place) < _FULL_BYTES


def full_disk_error(error: BaseException, *places: Path) -> DiskFullError | None:
    """The error in plain words, if a full disk explains it. `places` were being written to."""
    if isinstance(error, DiskFullError):
        return error
    if isinstance(error, InputError):  # which may quote a user's text
        cause = error.__cause__ or error.__context__  # such as a download that could not be stored
        is_hidden = isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT)
        return full_disk_error(cause, *places) if cause and is_hidden else None
    if not (_NO_SPACE.search(_text_of(error)) or is_full(places[0])):
        return None
    if isinstance(named := getattr(error, "filename", None), str | Path):
        places = (Path(named).parent,)
    else:
        with suppress(OSError):  # it fails if no folder for temporary files has room
            places += (Path(tempfile.gettempdir()),)
    return disk_full(min(places, key=_free_bytes))


def disk_full(place: Path) -> DiskFullError:
    return DiskFullError(
        f"the disk that holds {place} is full, or its quota is used up "
        f"({_free_bytes(place) / 1e6:,.1f} MB free now). Free some space, and try again."
    )


@contextmanager
def naming_full_disk(*places: Path) -> Iterator[None]:
    try:
        yield
    except DiskFullError:
        raise
    except Exception as error:
        if plain := full_disk_error(error, *places):
            raise plain from error
        raise


def _text_of(error: BaseException) -> str:
    own, cause = traceback.format_exception_only(error), error.__cause__ or error.__context__
    return "".join(own) + (_text_of(cause) if cause else "")


def _free_bytes(place: Path) -> int:
    nearest = next(each for each in (place, *place.absolute().parents) if each.exists())
    return shutil.disk_usage(nearest).free
