"""Writing a folder for the user, so that a failure leaves nothing and its permissions stay."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sumsift.core.errors import InputError

_SCRATCH = ".sumsift-draft"


def check_empty(folder: Path) -> None:
    """Hidden files, such as those of git or of a file manager, do not count."""
    if folder.exists() and (
        not folder.is_dir() or any(not path.name.startswith(".") for path in folder.iterdir())
    ):
        raise InputError(f"{folder} already exists. Name a new or an empty folder.")


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Claims the folder, and yields a free path in it for a draft of its files.

    The draft is removed at the end or, after a kill, by the next claim.
    """
    is_new, scratch = not folder.exists(), folder / _SCRATCH
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        lock = FileLock(scratch / "lock")
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another command is writing {folder}. Name another folder.") from None
    except (PermissionError, NotADirectoryError) as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None
    try:
        shutil.rmtree(scratch / "files", ignore_errors=True)
        yield scratch / "files"
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
        if is_new:
            with suppress(OSError):  # it has its files
                folder.rmdir()


def move_files(draft: Path, folder: Path, outdated: Collection[str] = ()) -> None:
    """Put the draft's files into the folder, in place of those of their names and the outdated."""
    names = {path.name for path in draft.iterdir()}
    for old in [path for path in folder.iterdir() if path.name in {*names, *outdated}]:
        if old.name in names:
            shutil.copymode(old, draft / old.name)
        if old.is_dir():
            shutil.rmtree(old)
        else:
            old.unlink()
    for name in sorted(names):
        (draft / name).replace(folder / name)
