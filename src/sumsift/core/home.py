"""SUMSIFT_HOME, the folder that holds the store, the results and the servers' databases."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from sumsift.core.errors import InputError

# The folders of a home that can hold the users' text.
_FOLDERS = ("store", "cache", "results", "replies", "frames", "mlflow-artifacts", "prefect", "logs")
_OTHERS = (
    "digests",
    "running",
    "tracked",
    "huggingface",
    "mlflow.db*",
    "up.json",
    "*.lock",
    ".sumsift-*",
)
_STRAYS = (".gitignore", ".DS_Store", "Thumbs.db", "desktop.ini")
_DEFAULT, _IGNORE_ALL = ".sumsift", b"# sumsift keeps your documents here.\n*\n"

_current: ContextVar[Path | None] = ContextVar("home", default=None)


def home(beside: Path = Path()) -> Path:
    if current := _current.get():
        return current
    given = os.environ.get("SUMSIFT_HOME") or _DEFAULT
    if "://" in given:
        raise InputError("SUMSIFT_HOME is a local folder. For a store on S3, set SUMSIFT_STORE.")
    return (beside / Path(given).expanduser()).absolute()


def check_not_within(output: Path, folder: Path) -> None:
    """Refuse an output that would hold the home `folder`."""
    if folder.resolve().is_relative_to(output.resolve()):
        raise InputError(
            f"{folder} holds your documents, and would be passed on with the model in {output}. "
            "Name another folder, or set SUMSIFT_HOME to one outside it."
        )


def made_private(folder: Path) -> Path:
    """The home, created if need be, readable by its owner alone and ignored by git.

    Where SUMSIFT_HOME also holds the user's other files, that is done to sumsift's own folders.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    is_ours = folder.name == _DEFAULT or all(
        any(map(path.match, (*_FOLDERS, *_OTHERS, *_STRAYS))) for path in folder.iterdir()
    )
    for each in [folder] if is_ours else map(folder.joinpath, _FOLDERS):
        with suppress(PermissionError):  # it is another user's
            each.mkdir(mode=0o700, exist_ok=True)
            ignored = each / ".gitignore"
            before = ignored.read_bytes() if ignored.exists() else b""
            if _IGNORE_ALL not in before:  # once, so that a team can open it up again
                each.chmod(0o700)
                ignored.write_bytes(_IGNORE_ALL + before)
    return folder


@contextmanager
def using_home(folder: Path) -> Iterator[None]:
    """Within it, `home` is this folder. A worker's own folder is not the experiment's."""
    token = _current.set(folder)
    try:
        yield
    finally:
        _current.reset(token)
