"""The data files that a path or a pattern stands for."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from sumsift.corpus import formats
from sumsift.errors import InputError

_WILDCARD = re.compile(r"[*?\[]")


def at_home(path: str | os.PathLike[str]) -> Path:
    """With `~` spelt out. Unlike pathlib, it takes `~draft.csv` for the name of a file."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def data_files_in(folder: Path) -> list[Path]:
    names = (entry.name for entry in _entries(folder) if not entry.is_dir())
    return [folder / name for name in names if formats.is_data(PurePath(name))]


def data_files_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, but not in circles."""
    if folder.resolve() in above:
        return
    yield from data_files_in(folder)
    for entry in _entries(folder):
        if entry.is_dir() and not formats.is_clutter(entry.name):
            yield from data_files_below(folder / entry.name, (*above, folder.resolve()))


def is_pattern(path: Path) -> bool:
    """A name that exists is taken as it is, brackets and all."""
    return not path.exists() and bool(_WILDCARD.search(str(path.relative_to(_root_of(path)))))


def expanded(pattern: Path) -> tuple[Path, list[Path]]:
    """The folder in which the pattern starts, and the data files that it matches or holds."""
    root, files = _root_of(pattern), set[Path]()
    # Path.glob would follow no link, and would match only folders with a closing `**`.
    for name in glob.iglob(str(pattern.relative_to(root)), root_dir=root, recursive=True):  # noqa: PTH207
        if formats.is_data(PurePath(name)):
            found = root / name
            files.update(data_files_below(found) if found.is_dir() else [found])
    return root, sorted(files)


def divided(address: str) -> tuple[str, list[str]]:
    """A remote address up to its first name with a `*`, and the names from there on."""
    names = address.split("/")
    first = next((n for n, name in enumerate(names) if "*" in name), len(names))
    return "/".join(names[:first]), list(filter(None, names[first:]))


def matches(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """Does the pattern match this path, or a folder that holds it?"""
    if not pattern or not names:
        return not pattern
    if pattern[0] == "**":
        return any(matches(names[skipped:], pattern[1:]) for skipped in range(len(names)))
    return fnmatchcase(names[0], pattern[0]) and matches(names[1:], pattern[1:])


def _root_of(pattern: Path) -> Path:
    return next(folder for folder in pattern.parents if folder.is_dir())


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}.") from None
