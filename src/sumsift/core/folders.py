"""Writing a folder for the user, so that a failure leaves nothing and its permissions stay."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sumsift.core.errors import InputError
from sumsift.core.files import PathLike

_SCRATCH, _ARRIVING = ".sumsift-draft", ".sumsift-arriving"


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
    """Put the draft's files into the folder, in place of those of their names and the outdated.

    For a reader that asks `current_files`, one rename replaces them all. The folder itself stays,
    since it may be a mount, a working folder or a repository.
    """
    outdated = {*outdated, *finish_move(folder, outdated)}
    for new in draft.iterdir():
        if (folder / new.name).exists():
            shutil.copymode(folder / new.name, new)
    draft.rename(folder / _ARRIVING)
    finish_move(folder, outdated)


def current_files(folder: Path) -> Path:
    """Where the folder's files are whole, also during a move or after one that was cut short."""
    return folder / _ARRIVING if (folder / _ARRIVING).exists() else folder


def finish_move(folder: Path, outdated: Collection[str]) -> set[str]:
    """Within `drafting`, put any arriving files in their places, and give their names."""
    if not (arriving := folder / _ARRIVING).exists():
        return set()
    names = {path.name for path in arriving.iterdir()}
    for old in [path for path in folder.iterdir() if path.name in {*names, *outdated}]:
        if old.is_dir():
            shutil.rmtree(old)
        else:
            old.unlink()
    for name in names:
        if (arriving / name).is_dir():
            shutil.copytree(arriving / name, folder / name, copy_function=_link)
        else:
            _link(arriving / name, folder / name)
    shutil.rmtree(spent := folder / _SCRATCH / "spent", ignore_errors=True)
    arriving.rename(spent)
    return names


def _link(file: PathLike, name: PathLike) -> None:
    try:
        os.link(file, name)
    except OSError:  # FAT and some shares have no links
        shutil.copy2(file, name)
